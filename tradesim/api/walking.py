"""Walk-forward: train on the past, test on what follows, move on, and join the tests into one account's run."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from tradesim.agents import AgentName
from tradesim.api.backtesting import result, shortfalls
from tradesim.api.checks import check_range
from tradesim.api.markets import Source
from tradesim.api.studying import Trader, figures_of, find_trader, market_of, repeats, seed_numbers, study_facts
from tradesim.errors import TradesimError
from tradesim.evidence.assess import assess
from tradesim.evidence.costs import net_profit
from tradesim.market.market import Market
from tradesim.market.spans import Moment, dated_span, split_for_test
from tradesim.progress import SILENT, Progress
from tradesim.studies import folds as folding
from tradesim.studies.executors import Job, Outcome
from tradesim.studies.folds import Fold
from tradesim.studies.ranges import Values, Vary, grid, read_space
from tradesim.studies.stitching import stitch
from tradesim.studies.study import find_executor, job_id, run_study
from tradesim.studies.walk import FoldDates, FoldTest, SeedWalk, WalkForward
from tradesim.text import counted
from tradesim.workspace.counting import CountedTest
from tradesim.workspace.folder import Workspace
from tradesim.workspace.origins import split_origins

DEFAULT_SEEDS = 3
MAX_TRAININGS = 5_000
_MAX_BARS = 10**9
_LEAST_BALANCE = 1
"""The smallest deposit that an account can be opened with."""
_FAILED, _RUINED = "its job failed", "no money was left"


def walk_forward(
    data: "Market | Source | None" = None,
    agent: "AgentName | None" = None,
    *,
    strategy: str | type[Any] | None = None,
    start: Moment = None,
    end: Moment = None,
    folds: int | None = None,
    test_bars: int | None = None,
    train_bars: int | None = None,
    gap_bars: int = folding.DEFAULT_GAP_BARS,
    anchored: bool = False,
    vary: Vary | None = None,
    seeds: int | None = None,
    seed: int = 0,
    recipe: str | None = None,
    settings: Mapping[str, object] | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    device: str = "auto",
    workspace: str | os.PathLike[str] | None = None,
    progress: Progress = SILENT,
    **market_options: Any,
) -> WalkForward:
    """Test from ``start`` to ``end`` in folds. With no ``start``, on the last fifth of the bars.

    Each fold trains the agent afresh, or picks the strategy's parameters from ``vary``, on bars before its own.
    ``settings`` are the agent's settings or the strategy's fixed parameters. The stitched run is stored as a result.
    ``data`` and ``market_options`` are those of ``backtest``.
    """
    check_range("--folds", folds, 1, folding.MAX_FOLDS)
    check_range("--test-bars", test_bars, folding.LEAST_TEST_BARS, _MAX_BARS)
    check_range("--train-bars", train_bars, folding.LEAST_TRAINING_BARS, _MAX_BARS)
    check_range("--gap-bars", gap_bars, 0, _MAX_BARS)
    if agent and vary:
        raise TradesimError("--vary picks a strategy's parameters. To search an agent's settings, use tradesim tune.")
    executor, folder = find_executor(jobs, cluster), Workspace(workspace)
    market, (settings, origins) = market_of(data, market_options), split_origins(settings)
    trader = find_trader(agent, strategy, recipe, settings, device, cluster, progress)
    space = read_space(vary or {}, settings)
    trader.check(space)
    candidates, notes = grid(space), []
    numbers = seed_numbers(seed, DEFAULT_SEEDS if seeds is None else seeds)
    if not trader.is_random:
        notes += [f"{trader.name} has no seed to change, so it was walked once."] * (seeds not in (None, 1))
        numbers = numbers[:1]

    span = dated_span(market, start, end)
    span = split_for_test(span)[1] if start is None else span
    tests = folding.cut_tests(span, folds, test_bars)
    market.check(span)
    if len(tests) * len(numbers) > MAX_TRAININGS:
        raise TradesimError(f"Folds times seeds is {len(tests) * len(numbers):,}, and the limit is {MAX_TRAININGS:,}.")
    if agent or space:
        plan = folding.plan_folds(market, tests, trader.first_bar({}), train_bars, gap_bars, anchored)
        market.check(range(plan[0].training.start, span.stop))
        trader.check_training(plan[-1].training)
        planned = _jobs(market, trader, plan, candidates, numbers)
        are_sound = partial(_still_chosen, market, trader, planned)
        outcomes, failures = run_study(list(planned.values()), executor, folder, market, progress, are_sound)
        fitted = {key: outcomes[job.name] for key, job in planned.items() if job.name in outcomes}
        earlier = market.notes(range(plan[0].training.start, span.start))
        notes += [f"In training: {note}" for note in earlier if note not in market.notes(span)]
    else:
        plan, failures = [Fold(number, range(0), test) for number, test in enumerate(tests, 1)], {}
        fitted = {(number, fold): Outcome({"chosen": {}}) for number in numbers for fold in plan}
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
    notes += shortfalls(market, span, start, end)
    unvaried = {name: value for name, value in trader.settings({}).items() if name not in space}
    shown = {**({"recipe": recipe or "default", **settings} if agent else trader.settings({}))}
    shown |= dict.fromkeys(space, "chosen in each fold") | ({"seed": kept[0]} if trader.is_random else {})
    tested = result(market, span, walks[0].run, trader.name, trader.engine, shown, notes)
    return WalkForward(
        backtest=CountedTest(folder, market, tested, unvaried, origins).stored(),
        folds=tuple(_dates(market, fold) for fold in plan),
        seeds=tuple(walks),
        anchored=anchored,
        gap_bars=gap_bars,
        combinations=len(candidates),
        failures=failures,
    )


def _jobs(
    market: Market, trader: Trader, plan: Sequence[Fold], candidates: Sequence[Values], numbers: range
) -> dict[tuple[int, Fold], Job]:
    facts, jobs = study_facts(market, trader), {}
    for fold in plan:
        past, training = folding.market_before(market, fold.training.stop), fold.training
        fold_id = job_id("fold", past, training.stop, training.start, candidates, *facts)
        for number in numbers:
            name = f"{trader.name} fold {fold.number}" + f" seed {number}" * trader.is_random
            work = partial(trader.fit, past, training, candidates, number)
            jobs[number, fold] = Job(name, f"{fold_id}-{number}", work)
    return jobs


def _still_chosen(
    market: Market, trader: Trader, planned: Mapping[tuple[int, Fold], Job], stored: Mapping[str, Outcome]
) -> bool:
    """Return whether the parameters that each stored fold chose still earn their score on its training bars."""
    return all(
        repeats(trader, folding.market_before(market, fold.training.stop), fold.training, stored[job.name], seed)
        for (seed, fold), job in planned.items()
        if job.name in stored and "score" in stored[job.name].values
    )


def _walk(
    market: Market, trader: Trader, plan: Sequence[Fold], seed: int, fitted: Sequence[Outcome | None]
) -> SeedWalk:
    """Each fold is traded with the money that the last one left, so that margin and stop-outs are real."""
    balance, legs, tests = float(market.terms.deposit), [], []
    for fold, outcome in zip(plan, fitted, strict=True):
        chosen = outcome.values["chosen"] if outcome else {}
        if outcome is None or balance < _LEAST_BALANCE:
            tests.append(FoldTest(balance, 0.0, None, chosen, _RUINED if outcome else _FAILED))
            continue
        try:
            legs.append(trader.trade(market, fold.test, outcome, seed, balance))
        except TradesimError as error:  # Going on without it would drop a result because of what it was.
            raise TradesimError(f"In the test of fold {fold.number}: {error}") from error
        run = legs[-1].run
        tests.append(FoldTest(balance, net_profit(run), figures_of(run), chosen))
        balance = float(run.balance[-1])
    span = range(plan[0].test.start, plan[-1].test.stop)
    run = stitch(market, span, legs)
    return SeedWalk(seed, run, figures_of(run), assess(market, span, run).p_value, tuple(tests))


def _dates(market: Market, fold: Fold) -> FoldDates:
    time, training = market.bars.time, fold.training
    first, end = (int(time[training.start]), market.end_time(training)) if training else (None, None)
    return FoldDates(fold.number, first, end, int(time[fold.test.start]), market.end_time(fold.test))


def _design_note(walks: Sequence[SeedWalk]) -> str:
    """For wherever the stitched run is shown without its study."""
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
    return notes


def _refusal_notes(fitted: Mapping[Any, Outcome], candidates: Sequence[Values]) -> list[str]:
    most = max((outcome.values for outcome in fitted.values()), key=lambda values: values.get("refused", 0))
    if not most.get("refused"):
        return []
    return [f"{most['refused']:,} of the {len(candidates):,} combinations did not run, such as {most['refusal']}"]
