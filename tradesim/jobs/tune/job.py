"""A search over an agent's settings or a strategy's parameters, scored on validation bars."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Unpack

from tradesim.agents import AgentName
from tradesim.base.errors import TradesimError
from tradesim.base.settings import check_range
from tradesim.base.text import counted
from tradesim.evidence.studies.statistics import deflated_sharpe, equity_changes
from tradesim.evidence.studies.tuning import SHARPE, Tuning
from tradesim.evidence.trials.origins import Origin, TunedSettings, picked_values
from tradesim.jobs.context import Context, Data, Options
from tradesim.jobs.objectives import Objective
from tradesim.jobs.ranges import Vary, read_space
from tradesim.jobs.traders import Strategy, find_trader
from tradesim.jobs.traders.records import backtest_of
from tradesim.jobs.traders.trader import Trader, TrialBars
from tradesim.jobs.tune.sweep import sweep
from tradesim.jobs.tune.trials import Searched, TrialRunner
from tradesim.jobs.workers.resuming import find_executor
from tradesim.market.market import Market
from tradesim.market.spans import LEAST_TRAINING_BARS, training_span, warmed_up
from tradesim.reports.figures.curves import bars_per_year
from tradesim.workspace.trials import TrialLog, TrialRecord

DEFAULT_TRIALS, MAX_TRIALS = 24, 2_000
DEFAULT_BATCH = 8
VALIDATION_SHARE = 0.25
"""The end of an agent's span that only scores trials. Each training keeps bars of its own to choose a checkpoint."""
LEAST_VALIDATION_BARS = 100


def tune(
    data: Data = None,
    agent: AgentName | None = None,
    *,
    strategy: Strategy | None = None,
    learner: Callable[..., Any] | None = None,
    vary: Vary | None = None,
    trials: int | str = DEFAULT_TRIALS,
    objective: str | Callable[..., float] | None = None,
    batch: int = DEFAULT_BATCH,
    prune: bool = True,
    jobs: int = 1,
    cluster: str | None = None,
    **options: Unpack[Options],
) -> Tuning:
    """Search ``vary`` for the best ``objective`` on validation bars. With no dates, the last fifth is left alone.

    Trials are proposed ``batch`` at a time, so the result does not depend on ``jobs`` or ``cluster``. With
    ``trials="all"`` the whole grid is swept, and the top of its plateau is picked.
    """
    if isinstance(trials, str) and trials.lower() != "all":
        raise TradesimError(f"--trials takes a number, or all for the whole grid, not {trials!r}.")
    check_range("--trials", None if isinstance(trials, str) else trials, 1, MAX_TRIALS)
    check_range("--batch", batch, 1, MAX_TRIALS)
    context, executor = Context.of(data, options), find_executor(jobs, cluster)
    market, folder, progress, origins = context.market, context.workspace, context.progress, context.origins
    trader, seed = find_trader(context, agent, strategy, learner), context.seed or 0
    trader.objective = Objective.of(objective)
    trader.check_device(progress, on_cluster=cluster is not None)
    if not (space := read_space(vary or trader.usual_ranges(), context.settings)):
        names = [name for name in trader.settings({}) if name not in context.settings]
        known = f" {trader.name} has: {', '.join(names)}." if names else ""
        raise TradesimError(f"Say what to search with --vary KEY=RANGE, such as --vary fast=5..50.{known}")
    trader.check(space)
    span = training_span(market, context.start, context.end)
    training, validation = _split(market, span, trader) if trader.learns else (range(0), span)
    warmed_up(market, validation, 0, LEAST_VALIDATION_BARS, "scoring a trial")
    trader.check_training(market, training)

    bars = TrialBars(market.before(span.stop), training, validation)
    runner = TrialRunner(bars, trader, space, seed, folder, executor, progress)
    notes, swept = [], None
    if isinstance(trials, str):
        swept = sweep(runner)
        done, winner, search = swept.trials, swept.best, Searched([swept.best], [None])
        run = trader.run_cell(bars, winner.values, seed, progress)
    else:
        with executor.started(min(batch, trials)):
            search = runner.search(trials, batch, prune)
        done, (winner, fitted) = search.trials, search.best
        run = trader.trade(market, validation, fitted, seed)
        if len(done) < trials:
            notes.append(f"The ranges hold only {counted(len(done), 'combination')}, and all were tried.")
    if not trader.has_score(run, winner.score or 0):
        notes.append(
            f"{trader.name} trades differently each time it runs, so the trials' scores are one draw of its luck. The "
            "verdict is on another run of the best. Give it a parameter called seed, and draw its chance from that."
        )
    chosen = trader.changes(winner.values)
    tested = backtest_of(market, validation, run, trader.name, trader.engine, chosen, notes)
    picked = picked_values({name: value for name, value in trader.settings(winner.values).items() if name in space})

    log = TrialLog(folder)
    log.add_origins(market.name, origins)
    record = runner.record(log, search, (winner, run), picked)
    if swept:
        cells = TrialRecord(record.bars, swept.cell_ids)
        log.add(market.name, cells.tuning_id, cells)
    count = log.count(record.bars)
    origin = Origin.of(record.tuning_id, trader.name, picked, count, record.bars)
    scores = [trial.score for trial in done if trial.score is not None]
    changes = equity_changes(run)
    return Tuning(
        id=record.tuning_id,
        trials=tuple(done),
        best=winner,
        distinct_trials=len({*record.trial_ids, *(swept.cell_ids if swept else ())}),
        settings=TunedSettings(chosen, [*origins, origin]),
        validation=replace(tested, in_sample=True, other_trials=count - 1, notes=(*tested.notes, *log.damage_notes())),
        trained=(int(market.bars.time[training.start]), market.end_time(training)) if training else None,
        untouched_from=int(market.bars.time[span.stop]) if span.stop < len(market.bars) else None,
        deflated=deflated_sharpe(changes, scores if trader.objective.name == SHARPE else [0], count),
        bars_per_year=bars_per_year(run.time, run.timeframe_seconds),
        objective=trader.objective.name,
        grid=swept.evidence if swept else None,
    )


def _split(market: Market, span: range, trader: Trader) -> tuple[range, range]:
    cut = len(span) - round(len(span) * VALIDATION_SHARE)
    return warmed_up(market, span[:cut], trader.first_bar(), LEAST_TRAINING_BARS, "a trial's training"), span[cut:]
