"""What each kind of stored file says about itself. Changing these changes the stored format."""

from typing import Any

from pydantic import model_validator

from tradesim.account.run import Drawdown
from tradesim.base.settings import Settings
from tradesim.evidence.backtest import ModelUsed
from tradesim.evidence.finding import Finding
from tradesim.evidence.record import Evidence, SymbolResult
from tradesim.evidence.studies.walk_forward import FoldDates, FoldTest
from tradesim.workspace.folder import Shelf, Workspace

DEFAULT_KEPT_PASSES = 500

CHECKPOINT_BARS = 250
"""A span is scored as accounts of about this many bars side by side, which is quick and immune to an early ruin."""

CheckpointRow = tuple[int, float, float | None]
"""Updates, then the net profit of all those accounts together, on the learning bars and on the validation bars."""


def checkpoint_accounts(bars: int) -> int:
    """Return how many accounts share a span of ``bars`` when a checkpoint is scored."""
    return -(-bars // CHECKPOINT_BARS)


class _Trained(Settings):
    """What a model and the training that makes it both say."""

    agent: str
    recipe: str
    settings: dict[str, Any]
    changed: dict[str, Any] | None = None
    """The settings that differed from the recipe's. None in format 1, which did not record them."""
    seed: int
    trained_from: int
    trained_to: int
    checkpoints: list[CheckpointRow]

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, card: Any) -> Any:
        """Read a card of format 1, when lots were always fixed and the classic recipe was the default."""
        if "changed" in card:
            return card
        recipe, limits = card["recipe"], {"max_drawdown": None} if card["recipe"] == "article" else {}
        if recipe == "default" and card["agent"] in ("bac", "smac"):
            recipe = "classic"
        return card | {"recipe": recipe, "settings": {"risk": None} | limits | card["settings"]}


class ModelCard(_Trained):
    market: str
    symbols: tuple[str, ...] = ()
    """Those of a basket."""
    rules: dict[str, float]
    costs: dict[str, Any]
    features_version: int
    learned_to: int
    """Where validation began."""
    bar_count: int
    bars_digest: str
    warm_up_digest: str
    """Of the bars before ``trained_from`` that its first observations were made from."""
    costs_digest: str
    """Of each bar's spreads, swap nights and conversion rate, which the clock and other files also shape."""
    chosen_updates: int

    def account_profits(self) -> list[CheckpointRow]:
        """Return the checkpoints with the net profit of an average account, which can be held against the deposit."""
        held_back = round(self.bar_count * self.settings["validation_share"])
        learning, validation = checkpoint_accounts(self.bar_count - held_back), checkpoint_accounts(held_back)
        return [(at, made / learning, checked and checked / validation) for at, made, checked in self.checkpoints]


class TrainingCard(_Trained):
    """A training between two rounds, or after its last."""

    first_round: int
    """The rounds that were done when the present run of ``train`` began."""
    rounds_done: int
    model_id: str | None
    """Set once the run has finished."""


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


class RunCard(Settings):
    """A run, less its arrays."""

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
    halted_time: int | None = None


class SeedCard(RunCard):
    seed: int
    figures: dict[str, Any]
    p_value: float
    folds: tuple[FoldTest, ...]


class WalkCard(Settings):
    """What a walk-forward adds to its stitched run."""

    folds: tuple[FoldDates, ...]
    seeds: tuple[SeedCard, ...]
    anchored: bool
    gap_bars: int
    combinations: int
    failures: dict[str, str]


class ResultCard(RunCard):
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
    unknown_range_trades: int = 0
    finding: Finding | None = None
    symbols: tuple[SymbolResult, ...] = ()
    walk: WalkCard | None = None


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
