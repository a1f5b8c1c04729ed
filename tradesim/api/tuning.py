"""A search over an agent's settings or a strategy's parameters, scored on validation bars."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tradesim.agents import AgentName
from tradesim.api.backtesting import result
from tradesim.api.checks import check_range, check_seed
from tradesim.api.markets import Source
from tradesim.api.studying import Trader, find_trader, has_score, market_of
from tradesim.api.trial_running import Bench
from tradesim.errors import TradesimError
from tradesim.market.market import Market
from tradesim.market.spans import Moment, training_span, warmed_up
from tradesim.progress import SILENT, Progress
from tradesim.reports.curves import bars_per_year
from tradesim.studies.folds import LEAST_TRAINING_BARS, market_before
from tradesim.studies.ranges import Vary, read_space
from tradesim.studies.statistics import deflated_sharpe, equity_changes
from tradesim.studies.study import find_executor
from tradesim.studies.tuned import Tuning
from tradesim.text import counted
from tradesim.workspace.folder import Workspace
from tradesim.workspace.origins import Origin, TunedSettings, picked_values, split_origins
from tradesim.workspace.trials import TrialLog

DEFAULT_TRIALS, MAX_TRIALS = 24, 2_000
DEFAULT_BATCH = 8
VALIDATION_SHARE = 0.25
"""The end of an agent's span that only scores trials. Each training keeps bars of its own to choose a checkpoint."""
LEAST_VALIDATION_BARS = 100
AGENT_SPACE = {
    "caution": "0.0..4.0",
    "dead_zone": "0.05..0.4",
    "discount": "0.3..0.95",
    "input_rent": "0.0..1.5",
    "learning_rate": "5e-4..1e-2:log",
    "weight_decay": "0.01..1.0:log",
    "window_bars": "10,20,40",
}
"""Of these, an agent is searched over the ones that it has and that are not fixed."""


def tune(
    data: "Market | Source | None" = None,
    agent: "AgentName | None" = None,
    *,
    strategy: str | type[Any] | None = None,
    vary: Vary | None = None,
    trials: int = DEFAULT_TRIALS,
    batch: int = DEFAULT_BATCH,
    prune: bool = True,
    start: Moment = None,
    end: Moment = None,
    seed: int = 0,
    recipe: str | None = None,
    settings: Mapping[str, object] | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    device: str = "auto",
    workspace: str | os.PathLike[str] | None = None,
    progress: Progress = SILENT,
    **market_options: Any,
) -> Tuning:
    """Search ``vary`` for the highest Sharpe ratio on validation bars. With no dates, the last fifth is left alone.

    Trials are proposed ``batch`` at a time, so the result does not depend on ``jobs`` or ``cluster``.
    ``data`` and ``market_options`` are those of ``backtest``.
    """
    check_range("--trials", trials, 1, MAX_TRIALS)
    check_range("--batch", batch, 1, MAX_TRIALS)
    check_seed(seed)
    executor, folder = find_executor(jobs, cluster), Workspace(workspace)
    market, (fixed, origins) = market_of(data, market_options), split_origins(settings)
    trader = find_trader(agent, strategy, recipe, fixed, device, cluster, progress)
    space = read_space(vary or _default_space(trader, bool(agent), fixed), fixed)
    trader.check(space)
    span = training_span(market, start, end)
    training, validation = _split(market, span, trader) if agent else (range(0), span)
    warmed_up(market, validation, 0, LEAST_VALIDATION_BARS, "scoring a trial")
    if agent:
        trader.check_training(training)

    bench = Bench(market_before(market, span.stop), trader, training, validation, space, seed, folder)
    with executor.started(min(batch, trials)):
        search = bench.search(trials, batch, prune, executor, progress)
    done, (winner, fitted) = search.trials, search.best
    run = trader.trade(market, validation, fitted, seed, market.terms.deposit).run
    notes = []
    if len(done) < trials:
        notes.append(f"The ranges hold only {counted(len(done), 'combination')}, and all were tried.")
    if not has_score(run, fitted):
        notes.append(
            f"{trader.name} trades differently each time it runs, so the trials' scores are one draw of its luck. The "
            "verdict is on another run of the best. Give it a parameter called seed, and draw its chance from that."
        )
    chosen = trader.changes(winner.values)
    tested = result(market, validation, run, trader.name, trader.engine, chosen, notes)
    picked = picked_values({name: value for name, value in trader.settings(winner.values).items() if name in space})

    log = TrialLog(folder)
    log.add_origins(market.name, origins)
    record = bench.record(log, search, run, picked)
    count = log.count(record.bars)
    origin = Origin.of(record.tuning_id, trader.name, picked, count, record.bars)
    scores = [trial.score for trial in done if trial.score is not None]
    return Tuning(
        id=record.tuning_id,
        trials=tuple(done),
        best=winner,
        distinct_trials=len(set(record.trial_ids)),
        settings=TunedSettings(chosen, [*origins, origin]),
        validation=replace(tested, in_sample=True, other_trials=count - 1, notes=(*tested.notes, *log.damage_notes())),
        trained=(int(market.bars.time[training.start]), market.end_time(training)) if training else None,
        untouched_from=int(market.bars.time[span.stop]) if span.stop < len(market.bars) else None,
        deflated=deflated_sharpe(equity_changes(run), scores, count),
        bars_per_year=bars_per_year(run.time, run.timeframe_seconds),
    )


def _default_space(trader: Trader, is_agent: bool, fixed: Mapping[str, object]) -> Vary:
    names = [name for name in trader.settings({}) if name not in fixed]
    space = {name: text for name, text in AGENT_SPACE.items() if is_agent and name in names}
    if not space:
        known = f" {trader.name} has: {', '.join(names)}." if names else ""
        raise TradesimError(f"Say what to search with --vary KEY=RANGE, such as --vary fast=5..50.{known}")
    return space


def _split(market: Market, span: range, trader: Trader) -> tuple[range, range]:
    cut = len(span) - round(len(span) * VALIDATION_SHARE)
    return warmed_up(market, span[:cut], trader.first_bar({}), LEAST_TRAINING_BARS, "a trial's training"), span[cut:]
