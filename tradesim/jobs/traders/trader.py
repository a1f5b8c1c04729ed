"""What jobs need of a trader."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tradesim.account.run import Run
from tradesim.base.errors import LookAhead, TradesimError
from tradesim.base.progress import Progress
from tradesim.brokers.pilot import Pilot
from tradesim.evidence.backtest import Backtest
from tradesim.evidence.studies.tuning import trial_sketch
from tradesim.features.windows import first_tradable_bar
from tradesim.jobs.context import Context
from tradesim.jobs.objectives import Objective
from tradesim.jobs.ranges import MAX_COMBINATIONS, Between, Space, Values, Vary
from tradesim.jobs.workers.executors import JobResult
from tradesim.market.market import Market


class TrialBars(NamedTuple):
    """Where a tuning's trials are run. The market ends with the validation bars."""

    market: Market
    training: range
    validation: range


def attempt[Outcome](work: Callable[[], Outcome]) -> Outcome | TradesimError:
    """Return what ``work`` gives, or the error with which it refuses. Reading the future ends the whole study."""
    try:
        return work()
    except LookAhead:
        raise
    except TradesimError as error:
        return error


class Trader(ABC):
    """Carries all that a worker needs in order to run it. ``values`` are the settings that a study varies."""

    engine = "batch"
    """The one that studies run it on."""
    learns = True
    """Whether fitting trains it. Otherwise fitting only picks among values."""
    usual_training_bars = 500_000
    most_cells, cells_a_job = MAX_COMBINATIONS, 1
    """Of a whole grid."""
    objective = Objective()

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def is_random(self) -> bool:
        """Tell whether a seed changes anything."""
        return True

    @abstractmethod
    def test(self, context: Context) -> Backtest:
        """Test it as it stands, on the dates asked for."""

    def pilot(self, context: Context, span: range) -> Pilot:
        """Make it ready to trade bar by bar, from the start of ``span`` on."""
        raise TradesimError("Signals and sessions take an agent or a rule. Write this strategy as a rule.")

    @abstractmethod
    def identity(self) -> list[object]:
        """Return its code and fixed settings, for the ids of jobs."""

    @abstractmethod
    def settings(self, values: Values) -> Values:
        """Return all of them, defaults included."""

    @abstractmethod
    def changes(self, values: Values) -> Values:
        """Return those that ``--config`` needs in order to give the same settings."""

    def shown_settings(self) -> Values:
        """Return those that a study's report names."""
        return self.changes({})

    def usual_ranges(self) -> Vary:
        """Return what a tuning searches when it is not told."""
        return {}

    def check(self, space: Space) -> None:
        """Refuse a name or a value that cannot be right, before any work is done."""
        self.settings({})
        for name, each in space.items():
            for value in (each.at(0), each.at(1), each.at(each.steps)) if isinstance(each, Between) else each.values:
                self.settings({name: value})

    def first_bar(self) -> int:
        """Return the first bar that it can learn from."""
        return first_tradable_bar(int(str(self.settings({})["window_bars"]))) if self.learns else 0

    def check_device(self, progress: Progress, *, on_cluster: bool) -> None:  # noqa: B027 (most need none)
        """Refuse a device that no job could use."""

    def check_training(self, market: Market, span: range) -> None:  # noqa: B027 (most have no such limit)
        """Refuse a training that would not fit in memory."""

    @abstractmethod
    def fit(
        self, market: Market, span: range, candidates: Sequence[Values], seed: int, progress: Progress
    ) -> JobResult:
        """Train, or pick among the candidates, on ``span``. The result's ``chosen`` holds the values."""

    @abstractmethod
    def trade(self, market: Market, span: range, fitted: JobResult, seed: int, peak_equity: float = 0) -> Run:
        """Trade what was fitted. ``peak_equity`` is that of the earlier folds, if this continues them."""

    def trial(self, bars: TrialBars, values: Values, seed: int, least: float | None, progress: Progress) -> JobResult:
        """Fit and score one set of values. It may be pruned, with no score, if its early one is under ``least``."""
        fitted = self.fit(bars.market, bars.training, [values], seed, progress)
        return self.scored(bars, fitted, self.trade(bars.market, bars.validation, fitted, seed), None)

    def scored(self, bars: TrialBars, fitted: JobResult, run: Run, early_score: float | None) -> JobResult:
        """Return a trial with the sketch of its positions, and its score unless ``run`` was only the early one."""
        is_pruned = fitted.values.get("is_pruned", False)
        scores = {"early_score": early_score, "score": None if is_pruned else self.objective(run)}
        sketch = trial_sketch(bars.market, bars.validation, run)
        return replace(fitted, values=fitted.values | scores, arrays=fitted.arrays | sketch)

    def has_score(self, run: Run, score: float) -> bool:
        """Tell whether a run earned the score that its job found, but for another processor's rounding."""
        return math.isclose(self.objective(run), score, rel_tol=1e-4, abs_tol=1e-9)

    def run_cell(self, bars: TrialBars, values: Values, seed: int, progress: Progress) -> Run:
        """Fit one set of values, and trade the validation bars."""
        fitted = (
            self.fit(bars.market, bars.training, [values], seed, progress)
            if self.learns
            else JobResult({"chosen": values})
        )
        return self.trade(bars.market, bars.validation, fitted, seed)

    def sweep[Measure](
        self, bars: TrialBars, cells: Sequence[Values], seed: int, measure: Callable[[Run], Measure], progress: Progress
    ) -> Iterator[Measure | TradesimError]:
        """Yield the measure of each cell's run, or why there is none."""
        for values in cells:
            yield attempt(lambda: measure(self.run_cell(bars, values, seed, progress)))  # noqa: B023 (called at once)

    def repeats(self, market: Market, span: range, fitted: JobResult, seed: int) -> bool:
        """Tell whether a job's pick still earns its score. Code may read files, of which a job's id knows nothing."""
        try:
            return self.has_score(self.trade(market, span, fitted, seed), fitted.values["score"])
        except TradesimError:
            return False
