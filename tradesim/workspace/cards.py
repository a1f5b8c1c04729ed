"""What each kind of stored file says about itself. Changing these changes the stored format."""

from typing import Any

from tradesim.evidence.record import Evidence
from tradesim.results import Drawdown, ModelUsed
from tradesim.settings import Settings
from tradesim.workspace.folder import Shelf, Workspace

DEFAULT_KEPT_PASSES = 500

CheckpointRow = tuple[int, float, float | None]
"""Updates, then the net profit on the learning bars and on the validation bars."""


class ModelCard(Settings):
    agent: str
    market: str
    recipe: str
    settings: dict[str, Any]
    seed: int
    rules: dict[str, float]
    costs: dict[str, Any]
    features_version: int
    trained_from: int
    learned_to: int
    """Where validation began."""
    trained_to: int
    bar_count: int
    bars_digest: str
    warm_up_digest: str
    """Of the bars before ``trained_from`` that its first observations were made from."""
    costs_digest: str
    """Of each bar's spreads, swap nights and conversion rate, which the clock and other files also shape."""
    checkpoints: list[CheckpointRow]
    chosen_updates: int
    changed: dict[str, Any] | None = None
    """The settings that differed from the recipe's. None in format 1, which did not record them."""


class TrainingCard(Settings):
    """A training between two rounds, or after its last."""

    agent: str
    recipe: str
    settings: dict[str, Any]
    seed: int
    trained_from: int
    trained_to: int
    first_round: int
    """The rounds that were done when the present run of ``train`` began."""
    rounds_done: int
    checkpoints: list[CheckpointRow]
    model_id: str | None
    """Set once the run has finished."""
    changed: dict[str, Any] | None = None
    """The settings that differed from the recipe's. None in format 1, which did not record them."""


class PassesCard(Settings):
    """The passes that one run of ``collect`` played together."""

    player: str
    """A model's id, or ``random``."""
    passes: int
    steps: int
    first_time: int
    end_time: int
    rules: dict[str, float]
    costs: dict[str, Any]
    learned_to: int | None
    """The bars before this time shaped these passes, through their player's weights or a profit filter."""
    validated_to: int | None
    """The bars before this time chose their player's checkpoint."""
    keep: int
    """The market's cap on passes, as last set."""


class ResultCard(Settings):
    """A backtest, less its arrays."""

    trader: str
    symbol: str
    timeframe: str
    currency: str
    source: str
    engine: str
    costs: dict[str, Any]
    cost_lines: tuple[str, ...]
    synthetic: bool
    in_sample: bool
    model: ModelUsed | None
    parameters: dict[str, Any]
    notes: tuple[str, ...]
    evidence: Evidence | None
    trader_id: str
    other_trials: int
    deposit: float
    net_profit: float
    first_time: int
    end_time: int
    timeframe_seconds: int
    digits: int
    equity_drawdown: Drawdown
    lowest_margin_level_pct: float | None
    ambiguous_bars: int
    refused_orders: dict[str, int]
    spread_paid: float


class JobCard(Settings):
    """A finished job of a study."""

    name: str
    values: dict[str, Any]


def model_shelf(workspace: Workspace) -> Shelf[ModelCard]:
    return Shelf(workspace, "models", ModelCard)


def training_shelf(workspace: Workspace) -> Shelf[TrainingCard]:
    return Shelf(workspace, "trainings", TrainingCard)


def passes_shelf(workspace: Workspace) -> Shelf[PassesCard]:
    return Shelf(workspace, "passes", PassesCard)


def result_shelf(workspace: Workspace) -> Shelf[ResultCard]:
    return Shelf(workspace, "results", ResultCard)


def job_shelf(workspace: Workspace) -> Shelf[JobCard]:
    return Shelf(workspace, "studies", JobCard)
