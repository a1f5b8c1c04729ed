"""Walk-forward: train on the past, test on what follows, move on, and join the tests into one account's run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from tradesim.account.run import Run
from tradesim.agents import AgentName
from tradesim.base.errors import TradesimError
from tradesim.base.settings import check_range
from tradesim.base.text import counted
from tradesim.data.bars import format_time
from tradesim.evidence.assess import assess
from tradesim.evidence.studies.walk_forward import FoldDates, FoldTest, SeedWalk, WalkForward
from tradesim.jobs.context import Context, Data, Options
from tradesim.jobs.objectives import Objective
from tradesim.jobs.ranges import Values, Vary, grid, read_space
from tradesim.jobs.traders import Strategy, find_trader
from tradesim.jobs.traders.records import backtest_of, training_notes
from tradesim.jobs.traders.trader import Trader
from tradesim.jobs.walk_forward import folds as folding
from tradesim.jobs.walk_forward.folds import Fold
from tradesim.jobs.walk_forward.stitching import stitch
from tradesim.jobs.workers.executors import Job, JobResult
from tradesim.jobs.workers.resuming import find_executor, job_id, run_study
from tradesim.market.market import Market
from tradesim.market.spans import LEAST_TRAINING_BARS, shortfalls, span_to_test
from tradesim.reports.figures import figures_of
from tradesim.workspace.counting import CountedTest

DEFAULT_SEEDS = 3
MAX_TRAININGS = 5_000
_MAX_BARS = 10**9
_LEAST_BALANCE = 1
"""The smallest deposit that an account can be opened with."""
_FAILED, _RUINED, _HALTED = "its job failed", "no money was left", "it had passed its drawdown limit"


def walk_forward(
    data: Data = None,
    agent: AgentName | None = None,
    *,
    strategy: Strategy | None = None,
    learner: Callable[..., Any] | None = None,
    folds: int | None = None,
    test_bars: int | None = None,
    train_bars: int | None = None,
    gap_bars: int = folding.DEFAULT_GAP_BARS,
    anchored: bool = False,
    vary: Vary | None = None,
    objective: str | Callable[..., float] | None = None,
    seeds: int | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    **options: Unpack[Options],
) -> WalkForward:
    """Test from ``start`` to ``end`` in folds, and store the stitched run. With no ``start``, on the last fifth.

    On the bars before its own, each fold trains the agent afresh, picks the strategy's parameters from ``vary``, or
    calls ``learner(env, seed)``, which returns a policy that it has trained in that Gymnasium environment.
    """
    check_range("--folds", folds, 1, folding.MAX_FOLDS)
    check_range("--test-bars", test_bars, folding.LEAST_TEST_BARS, _MAX_BARS)
    check_range("--train-bars", train_bars, LEAST_TRAINING_BARS, _MAX_BARS)
    check_range("--gap-bars", gap_bars, 0, _MAX_BARS)
    context, executor = Context.of(data, options), find_executor(jobs, cluster)
    market, folder, progress = context.market, context.workspace, context.progress
    trader = find_trader(context, agent, strategy, learner)
    trader.objective = Objective.of(objective)
    if trader.learns and (vary or objective):
        raise TradesimError("--vary picks a strategy's parameters. To search an agent's settings, use tradesim tune.")
    space = read_space(vary or {}, context.settings)
    trader.check_device(progress, on_cluster=cluster is not None)
    trader.check(space)
    candidates, numbers, notes = (
        grid(space, trader.most_cells),
        context.seeds(DEFAULT_SEEDS if seeds is None else seeds),
        [],
    )
    if not trader.is_random:
        numbers = numbers[:1]
        if seeds not in (None, 1):
            notes.append(f"{trader.name} has no seed to change, so it was walked once.")

    span = span_to_test(market, context.start, context.end)
    tests = folding.cut_tests(span, folds, test_bars)
    market.check(span)
    if len(tests) * len(numbers) > MAX_TRAININGS:
        raise TradesimError(f"Folds times seeds is {len(tests) * len(numbers):,}, and the limit is {MAX_TRAININGS:,}.")
    if trader.learns or space:
        plan = folding.plan_folds(
            market, tests, trader.first_bar(), trader.usual_training_bars, train_bars, gap_bars, anchored
        )
        market.check(range(plan[0].training.start, span.stop))
        trader.check_training(market, plan[-1].training)
        planned = _jobs(market, trader, plan, candidates, numbers)
        are_sound = partial(_still_chosen, market, trader, planned)
        outcomes, failures = run_study(list(planned.values()), executor, folder, market, progress, are_sound)
        fitted = {key: outcomes[job.name] for key, job in planned.items() if job.name in outcomes}
        notes += training_notes(market, range(plan[0].training.start, span.start), span)
    else:
        plan, failures = [Fold(number, range(0), test) for number, test in enumerate(tests, 1)], {}
        fitted = {(number, fold): JobResult({"chosen": {}}) for number in numbers for fold in plan}
        notes.append("No --vary was given, so nothing was chosen: every fold ran the same parameters.")

    # Whether a job fails depends on no tested bar, so leaving its seed out favours no result.
    whole = [number for number in numbers if all((number, fold) in fitted for fold in plan)]
    kept = whole or [number for number in numbers if any((number, fold) in fitted for fold in plan)]
    walks: list[SeedWalk] = []
    for number in kept:
        progress.advance("Testing", len(walks), len(kept))
        walks.append(_walk(market, trader, plan, number, [fitted.get((number, fold)) for fold in plan]))
    progress.advance("Testing", len(kept), len(kept))

    notes = [*_failure_notes(numbers, walks), _design_note(walks), *_refusal_notes(fitted, candidates), *notes]
    notes += shortfalls(market, span, context.start, context.end)
    unvaried = {name: value for name, value in trader.settings({}).items() if name not in space}
    shown = trader.shown_settings() | dict.fromkeys(space, "chosen in each fold")
    if trader.is_random:
        shown["seed"] = kept[0]
    tested = backtest_of(market, span, walks[0].run, trader.name, trader.engine, shown, notes)
    study = WalkForward(
        backtest=tested,
        folds=tuple(_dates(market, fold) for fold in plan),
        seeds=tuple(walks),
        anchored=anchored,
        gap_bars=gap_bars,
        combinations=len(candidates),
        failures=failures,
    )
    return replace(study, backtest=CountedTest(folder, market, tested, unvaried, context.origins).stored(study))


def _jobs(
    market: Market, trader: Trader, plan: Sequence[Fold], candidates: Sequence[Values], numbers: range
) -> dict[tuple[int, Fold], Job]:
    facts, jobs = [*trader.identity(), trader.objective.identity], {}
    for fold in plan:
        past, training = market.before(fold.training.stop), fold.training
        fold_id = job_id("fold", past, training.stop, training.start, candidates, *facts)
        for number in numbers:
            name = f"{trader.name} fold {fold.number}" + (f" seed {number}" if trader.is_random else "")
            work = partial(trader.fit, past, training, candidates, number)
            jobs[number, fold] = Job(name, f"{fold_id}-{number}", work)
    return jobs


def _still_chosen(
    market: Market, trader: Trader, planned: Mapping[tuple[int, Fold], Job], stored: Mapping[str, JobResult]
) -> bool:
    """Return whether the parameters that each stored fold chose still earn their score on its training bars."""
    return all(
        trader.repeats(market.before(fold.training.stop), fold.training, stored[job.name], seed)
        for (seed, fold), job in planned.items()
        if job.name in stored and "score" in stored[job.name].values
    )


def _walk(
    market: Market, trader: Trader, plan: Sequence[Fold], seed: int, fitted: Sequence[JobResult | None]
) -> SeedWalk:
    """Trade one seed through the folds.

    Each fold is traded with the money that the last one left, so that margin and stop-outs are real.
    """
    balance, runs, tests = float(market.terms.deposit), list[Run](), []
    for fold, outcome in zip(plan, fitted, strict=True):
        chosen = outcome.values["chosen"] if outcome else {}
        sat_out = _RUINED if balance < _LEAST_BALANCE else _HALTED if runs and runs[-1].halted_time else None
        if outcome is None or sat_out:
            tests.append(FoldTest(balance, 0.0, None, chosen, sat_out if outcome else _FAILED))
            continue
        peak = max((run.peak_equity for run in runs), default=0)
        try:
            runs.append(run := trader.trade(market.funded(balance), fold.test, outcome, seed, peak))
        except TradesimError as error:  # Going on without it would drop a result because of what it was.
            raise TradesimError(f"In the test of fold {fold.number}: {error}") from error
        tests.append(FoldTest(balance, run.net_profit, figures_of(run), chosen))
        balance = float(run.balance[-1])
    span = range(plan[0].test.start, plan[-1].test.stop)
    run = stitch(market, span, runs)
    return SeedWalk(seed, run, figures_of(run), assess(market, span, run).p_value, tuple(tests))


def _dates(market: Market, fold: Fold) -> FoldDates:
    time, training = market.bars.time, fold.training
    first, end = (int(time[training.start]), market.end_time(training)) if training else (None, None)
    return FoldDates(fold.number, first, end, int(time[fold.test.start]), market.end_time(fold.test))


def _design_note(walks: Sequence[SeedWalk]) -> str:
    """Describe the study, for wherever the stitched run is shown without it."""
    note, returns = (
        f"A walk-forward of {counted(len(walks[0].folds), 'fold')}.",
        [walk.figures["return_pct"] or 0 for walk in walks],
    )
    if len(walks) == 1:
        return note
    return (
        f"{note} This is the first of {len(walks)} seeds, which returned {min(returns):+.2f}% to {max(returns):+.2f}%."
    )


def _failure_notes(numbers: range, walks: Sequence[SeedWalk]) -> list[str]:
    notes, again = [], "The same command tries the failed jobs again."
    if left_out := sorted(set(numbers) - {walk.seed for walk in walks}):
        notes.append(f"Seeds left out, since a job of theirs failed: {', '.join(map(str, left_out))}. {again}")
    if failed := sum(test.sat_out == _FAILED for test in walks[0].folds):
        notes.append(f"INCOMPLETE: the account sat out {counted(failed, 'fold')} whose job failed. {again}")
    if ruined := sum(test.sat_out == _RUINED for test in walks[0].folds):
        notes.append(f"The account was ruined, and had no money for the last {counted(ruined, 'fold')}.")
    if halted := walks[0].run.halted_time:
        notes.append(f"The trader passed its drawdown limit, and stayed flat from {format_time(halted)[:16]} on.")
    return notes


def _refusal_notes(fitted: Mapping[Any, JobResult], candidates: Sequence[Values]) -> list[str]:
    most = max((outcome.values for outcome in fitted.values()), key=lambda values: values.get("refused", 0))
    if not most.get("refused"):
        return []
    return [f"{most['refused']:,} of the {len(candidates):,} combinations did not run, such as {most['refusal']}"]
