"""What the studies share. Nothing here imports torch."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from tradesim.agents import AgentName
from tradesim.api.checks import MAX_SEED, check_range
from tradesim.api.markets import Source, load_market
from tradesim.errors import TradesimError
from tradesim.market.market import Market
from tradesim.progress import Progress
from tradesim.reports.figures import run_metrics
from tradesim.results import Run
from tradesim.studies.articles import FIGURES
from tradesim.studies.executors import Outcome
from tradesim.studies.ranges import Space, Values
from tradesim.studies.reproduction import Figures
from tradesim.studies.statistics import equity_changes, sharpe_per_bar
from tradesim.studies.stitching import Leg

MAX_SEEDS = 1_000


class Trader(Protocol):
    """An agent or a strategy, with all that a worker needs in order to run it. ``values`` are the varied settings."""

    @property
    def name(self) -> str: ...

    @property
    def engine(self) -> str: ...

    @property
    def is_random(self) -> bool:
        """Whether a seed changes anything."""

    def identity(self) -> list[object]:
        """Its code and fixed settings, for the ids of jobs."""

    def settings(self, values: Values) -> Values:
        """All of them, defaults included."""

    def changes(self, values: Values) -> Values:
        """Those that ``--config`` needs in order to give the same settings."""

    def check(self, space: Space) -> None:
        """Refuse a name or a value that cannot be right, before any work is done."""

    def first_bar(self, values: Values) -> int:
        """The first bar that it can learn from."""

    def check_training(self, span: range) -> None: ...

    def fit(self, market: Market, span: range, candidates: Sequence[Values], seed: int, progress: Progress) -> Outcome:
        """Train, or pick among the candidates, on ``span``. The outcome's ``chosen`` holds the values."""

    def trial(
        self,
        market: Market,
        training: range,
        validation: range,
        values: Values,
        seed: int,
        least_early_score: float | None,
        progress: Progress,
    ) -> Outcome:
        """Fit, and give an ``early_score``, a ``score``, and the sketch of the positions that were last scored.

        The trial is pruned, with no score, if the early one is too low.
        """

    def trade(self, market: Market, span: range, fitted: Outcome, seed: int, balance: float) -> Leg: ...


def find_trader(
    agent: "AgentName | None",
    strategy: str | type[Any] | None,
    recipe: str | None,
    settings: Mapping[str, object] | None,
    device: str,
    cluster: str | None,
    progress: Progress,
) -> Trader:
    if bool(agent) == bool(strategy):
        raise TradesimError("Say what to study: either --agent or --strategy.")
    if strategy:
        if recipe:
            raise TradesimError("--recipe is for agents. A strategy takes its parameters from --set and --config.")
        from tradesim.api.studied_strategy import StudiedStrategy

        return StudiedStrategy(strategy, settings or {})
    from tradesim.api.studied_agent import StudiedAgent
    from tradesim.studies.gpus import check_device

    check_device(device, progress, on_cluster=cluster is not None)
    return StudiedAgent(agent or "", recipe or "default", settings or {}, device)


def market_of(data: "Market | Source | None", options: Mapping[str, Any]) -> Market:
    """Return ``data`` if it is a market, or else load it with ``load_market``'s options."""
    if not isinstance(data, Market):
        return load_market(data, **options)
    if options:
        raise TradesimError(f"A market has its own terms. Give {', '.join(options)} to load_market instead.")
    return data


def repeats(trader: Trader, market: Market, span: range, fitted: Outcome, seed: int) -> bool:
    """Return whether a job's pick still earns its score. Code may read files, of which a job's id knows nothing."""
    try:
        run = trader.trade(market, span, fitted, seed, market.terms.deposit).run
    except TradesimError:
        return False
    return has_score(run, fitted)


def has_score(run: Run, fitted: Outcome) -> bool:
    """Return whether a run earned the score that its job found, but for another processor's rounding."""
    return math.isclose(sharpe_per_bar(equity_changes(run)), fitted.values["score"], rel_tol=1e-4, abs_tol=1e-9)


def seed_numbers(first: int, count: int) -> range:
    check_range("--seeds", count, 1, MAX_SEEDS)
    check_range("--seed", first, 0, MAX_SEED + 1 - count)
    return range(first, first + count)


def study_facts(market: Market, trader: Trader) -> list[object]:
    """The symbol is among them because it sets the usual size of an order, and an agent's limits."""
    return [market.symbol.model_dump(mode="json"), *trader.identity()]


def figures_of(run: Run) -> Figures:
    metrics = run_metrics(run)
    values = (
        100 * metrics.total_net_profit / run.deals.deposit,
        metrics.profit_factor,
        metrics.equity_dd_relative_pct,
        metrics.balance_dd_relative_pct,
        metrics.total_trades,
        metrics.profit_trades_pct,
    )
    return {name: None if value is None else round(value, 4) for name, value in zip(FIGURES, values, strict=True)}
