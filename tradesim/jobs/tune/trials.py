"""Running a tuning's trials, reusing the stored ones while they hold, and recording them all."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from statistics import median

from tradesim.account.run import Run
from tradesim.base.errors import TradesimError
from tradesim.base.progress import Progress
from tradesim.base.text import assignments
from tradesim.evidence.studies.tuning import SKETCH, Trial, trial_sketch
from tradesim.evidence.trials.behaviour import Sketch, sketches_over
from tradesim.evidence.trials.prices import Stretch
from tradesim.jobs.ranges import Space, Values
from tradesim.jobs.traders.trader import Trader, TrialBars
from tradesim.jobs.tune.search import Search
from tradesim.jobs.workers.executors import Executor, Failure, Job, JobResult
from tradesim.jobs.workers.resuming import STALE, job_id, run_and_store, stored_outcomes
from tradesim.workspace.folder import Workspace
from tradesim.workspace.trials import Pick, TrialLog, TrialRecord

_FEWEST_TO_PRUNE_BY = 4
_SPOT_CHECKS = 3
"""How many stored trials are run again besides the best, since a change may spare that one."""


def every_trial_failed(first: Trial) -> TradesimError:
    return TradesimError(f"Every trial failed. The first, with {assignments(first.values)}: {first.failure}")


@dataclass(eq=False)
class Searched:
    """The trials of a search so far."""

    trials: list[Trial] = field(default_factory=list)
    sketches: list[Sketch | None] = field(default_factory=list)
    leader: tuple[Trial, JobResult] | None = None
    reused: list[tuple[Trial, Job]] = field(default_factory=list)
    """The complete trials that were taken from the workspace."""

    def add(self, trial: Trial, outcome: JobResult | None) -> None:
        self.trials.append(trial)
        self.sketches.append(outcome.arrays.get(SKETCH) if outcome else None)
        if outcome and trial.score is not None and (not self.leader or trial.score > (self.leader[0].score or 0)):
            self.leader = trial, outcome

    @property
    def best(self) -> tuple[Trial, JobResult]:
        if self.leader is None:
            raise every_trial_failed(self.trials[0])
        return self.leader


@dataclass(frozen=True, eq=False)
class TrialRunner:
    bars: TrialBars
    trader: Trader
    space: Space
    seed: int
    workspace: Workspace
    executor: Executor
    progress: Progress

    @cached_property
    def _setup_id(self) -> str:
        """Return an id of all but the ranges, so that two tunings share a trial that both happen to make."""
        seed = self.seed if self.trader.is_random else None
        facts = (
            self.bars.training,
            self.bars.validation,
            seed,
            *self.trader.identity(),
            self.trader.objective.identity,
        )
        return job_id("trial", self.bars.market, self.bars.validation.stop, *facts)

    def search(self, trials: int, batch: int, prune: bool) -> Searched:
        """Run the search, and run it again with nothing reused if the stored trials turn out to be stale."""
        for reuse in (True, False):
            search, done = Search(self.space, self.seed), Searched()
            try:
                while proposed := search.ask(min(batch, trials - len(done.trials))):
                    for trial in self._run_batch(proposed, done, prune, reuse, trials):
                        search.tell(trial)
            except KeyboardInterrupt:
                if done.trials:
                    self.record(TrialLog(self.workspace), done)
                raise
            if self._still_hold(done):
                break
            self.progress.say(STALE)
        self.progress.advance("Trials", len(done.trials), len(done.trials))
        return done

    def _run_batch(
        self, proposed: Sequence[Values], done: Searched, prune: bool, reuse: bool, total: int
    ) -> list[Trial]:
        """Run trials and add them to ``done``. One is pruned if its early score is below the median of those."""
        early, before = [one.early_score for one in done.trials if one.early_score is not None], len(done.trials)
        least = median(early) if prune and len(early) >= _FEWEST_TO_PRUNE_BY else None
        work = partial(self.trader.trial, self.bars)
        jobs = [
            Job(
                f"{self.trader.name} trial {number}",
                self.job_id(values, least),
                partial(work, values, self.seed, least),
            )
            for number, values in enumerate(proposed, before + 1)
        ]
        stored = stored_outcomes(jobs if reuse else [], self.workspace, self.bars.market)
        ends: dict[str, JobResult | Failure] = {**stored}
        left = [job for job in jobs if job.name not in ends]
        if left:
            self.progress.advance("Trials", before + len(ends), total)
        for job, end in run_and_store(left, self.executor, self.workspace, self.bars.market, self.progress):
            ends[job.name] = end
            self.progress.advance("Trials", before + len(ends), total)

        for number, (values, job) in enumerate(zip(proposed, jobs, strict=True), before + 1):
            end = ends[job.name]
            if isinstance(end, Failure):
                done.add(Trial(number, values, failure=end.cause), None)
                continue
            done.add(trial := Trial(number, values, end.values["early_score"], end.values["score"]), end)
            if job.name in stored and trial.score is not None:
                done.reused.append((trial, job))
        return done.trials[before:]

    def job_id(self, *facts: object) -> str:
        return f"trial-{hashlib.sha256(repr((self._setup_id, *facts)).encode()).hexdigest()[:12]}"

    def _still_hold(self, done: Searched) -> bool:
        """Return whether reused trials still earn their scores: the best, the worst and some between."""
        ranked = [job for _, job in sorted(done.reused, key=lambda pair: pair[0].score or 0)]
        checked = [ranked[(len(ranked) - 1) * step // _SPOT_CHECKS] for step in range(_SPOT_CHECKS + 1) if ranked]
        outcomes = stored_outcomes(checked, self.workspace, self.bars.market).values()
        return all(self.trader.repeats(self.bars.market, self.bars.validation, one, self.seed) for one in outcomes)

    def record(
        self, log: TrialLog, done: Searched, best: tuple[Trial, Run] | None = None, picked: dict[str, str] | None = None
    ) -> TrialRecord:
        """Add the trials to the workspace's record, with the run that the verdict is on and the values picked."""
        bars, sketches = self.bars.market.bars, list(done.sketches)
        labels = [repr((self.trader.name, trial.values)) for trial in done.trials]
        if best:
            sketch, place = (
                trial_sketch(self.bars.market, self.bars.validation, best[1])[SKETCH],
                done.trials.index(best[0]),
            )
            if sketches[place] is None:
                sketches[place] = sketch
            sketches.append(sketch)  # It is a trial of its own if it did not repeat the best one.
        time = bars.time[self.bars.validation.start : self.bars.validation.stop]
        stretch, stacked = (
            Stretch.of(self.bars.market, self.bars.validation),
            sketches_over(time, bars.timeframe_seconds, sketches),
        )
        record = TrialRecord(stretch, log.identify(stretch, stacked, labels), stacked)
        if picked:
            record = replace(
                record, picks=[Pick(trader=self.trader.name, values=picked, trial_id=record.trial_ids[-1])]
            )
        log.add(self.bars.market.name, record.tuning_id, record)
        return record
