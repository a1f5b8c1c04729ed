"""A search over an agent's settings or a strategy's parameters, scored on validation bars."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from typing import Any

from tradesim.agents import AgentName
from tradesim.api.backtesting import result
from tradesim.api.checks import check_range, check_seed
from tradesim.api.studying import Trader, find_trader, study_facts
from tradesim.errors import TradesimError
from tradesim.market.market import Market
from tradesim.market.spans import Moment, training_span, warmed_up
from tradesim.progress import SILENT, Progress
from tradesim.reports.curves import bars_per_year
from tradesim.studies.executors import Executor, Failure, Job, Outcome
from tradesim.studies.folds import LEAST_TRAINING_BARS, market_before
from tradesim.studies.ranges import Space, Values, Vary, read_space, spelled
from tradesim.studies.search import Search
from tradesim.studies.statistics import deflated_sharpe, equity_changes
from tradesim.studies.study import find_executor, job_id, run_and_store, stored_outcomes
from tradesim.studies.tried import TUNING, remember, trials_on
from tradesim.studies.tuned import Trial, Tuning
from tradesim.text import counted
from tradesim.workspace.folder import Workspace
from tradesim.workspace.results import other_trials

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
_FEWEST_TO_PRUNE_BY = 4


def tune(
    market: Market,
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
) -> Tuning:
    """Search ``vary`` for the highest Sharpe ratio on validation bars. With no dates, the last fifth is left alone.

    Trials are proposed ``batch`` at a time, so the result does not depend on ``jobs`` or ``cluster``.
    """
    check_range("--trials", trials, 1, MAX_TRIALS)
    check_range("--batch", batch, 1, MAX_TRIALS)
    check_seed(seed)
    executor, folder, fixed = find_executor(jobs, cluster), Workspace(workspace), settings or {}
    trader = find_trader(agent, strategy, recipe, fixed, device, cluster)
    space = read_space(vary or _default_space(trader, bool(agent), fixed), fixed)
    trader.check(space)
    search = Search(space, seed)
    span = training_span(market, start, end)
    training, validation = _split(market, span, trader) if agent else (range(0), span)
    warmed_up(market, validation, 0, LEAST_VALIDATION_BARS, "scoring a trial")
    if agent:
        trader.check_training(training)

    bench = _Bench.of(market_before(market, span.stop), trader, training, validation, space, seed, folder)
    done: list[Trial] = []
    best: tuple[Trial, Outcome] | None = None
    with executor:
        while proposed := search.ask(min(batch, trials - len(done))):
            for trial, outcome in bench.run(proposed, done, prune, executor, progress, trials):
                search.tell(trial)
                done.append(trial)
                if outcome and trial.score is not None and (best is None or trial.score > (best[0].score or 0)):
                    best = trial, outcome
    progress.advance("Trials", len(done), len(done))
    if best is None:
        raise TradesimError(f"Every trial failed. The first, with {spelled(done[0].values)}: {done[0].failure}")

    winner, fitted = best
    picked = {name: value for name, value in trader.settings(winner.values).items() if name in space}
    remember(folder, market, validation, bench.id, trader.name, picked=[picked])
    run = trader.trade(market, validation, fitted, seed, market.terms.deposit).run
    notes = [f"The ranges hold only {counted(len(done), 'combination')}, and all were tried."] * (len(done) < trials)
    chosen = trader.changes(winner.values)
    tested = result(market, validation, run, trader.name, trader.engine, chosen, notes, code=bench.id)
    count = len(trials_on(folder, market, validation)) + other_trials(folder, tested)
    scores = [trial.score for trial in done if trial.score is not None]
    return Tuning(
        id=bench.id,
        trials=tuple(done),
        best=winner,
        settings=chosen,
        validation=replace(tested, in_sample=True, other_trials=count - 1),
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


@dataclass(frozen=True, eq=False)
class _Bench:
    """Where trials are run, stored and counted. Its market ends with the validation bars."""

    id: str
    setup_id: str
    """Of all but the ranges, so that two tunings share a trial that both happen to make."""
    market: Market
    trader: Trader
    training: range
    validation: range
    seed: int
    workspace: Workspace

    @classmethod
    def of(
        cls,
        market: Market,
        trader: Trader,
        training: range,
        validation: range,
        space: Space,
        seed: int,
        folder: Workspace,
    ) -> "_Bench":
        facts = (training, validation, seed if trader.is_random else None, *study_facts(market, trader))
        setup_id = job_id("trial", market, validation.stop, *facts)
        return cls(_hashed(TUNING, setup_id, space, seed), setup_id, market, trader, training, validation, seed, folder)

    def run(
        self,
        proposed: Sequence[Values],
        before: Sequence[Trial],
        prune: bool,
        executor: Executor,
        progress: Progress,
        total: int,
    ) -> list[tuple[Trial, Outcome | None]]:
        """A trial is pruned if its early score is below the median of those in earlier batches."""
        early = [trial.early_score for trial in before if trial.early_score is not None]
        least = median(early) if prune and len(early) >= _FEWEST_TO_PRUNE_BY else None
        trial = partial(self.trader.trial, self.market, self.training, self.validation)
        numbered = dict(enumerate(proposed, len(before) + 1))
        jobs = [
            Job(
                f"{self.trader.name} trial {number}",
                _hashed("trial", self.setup_id, values, least),
                partial(trial, values, self.seed, least),
            )
            for number, values in numbered.items()
        ]
        # Before they run, so that a trial counts however it ends.
        trial_ids = [_hashed("trial", self.setup_id, values) for values in proposed]
        remember(self.workspace, self.market, self.validation, self.id, self.trader.name, trial_ids)

        ends: dict[str, Outcome | Failure] = {**stored_outcomes(jobs, self.workspace, self.market)}
        left = [job for job in jobs if job.name not in ends]
        if left:
            progress.advance("Trials", len(before) + len(ends), total)
        with closing(run_and_store(left, executor, self.workspace, self.market, progress)) as results:
            for job, end in results:
                ends[job.name] = end
                progress.advance("Trials", len(before) + len(ends), total)
        return [_ended(number, numbered[number], ends[job.name]) for number, job in zip(numbered, jobs, strict=True)]


def _ended(number: int, values: Values, end: Outcome | Failure) -> tuple[Trial, Outcome | None]:
    if isinstance(end, Failure):
        return Trial(number, values, failure=end.cause), None
    return Trial(number, values, end.values["early_score"], end.values["score"]), end


def _hashed(prefix: str, *facts: object) -> str:
    return f"{prefix}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:12]}"
