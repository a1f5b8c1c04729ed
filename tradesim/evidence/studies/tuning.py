"""What a tuning gives."""

import math
from dataclasses import dataclass

from tradesim.account.run import Run
from tradesim.base.arrays import Arrays
from tradesim.base.text import counted
from tradesim.evidence.backtest import Backtest, Candles
from tradesim.evidence.record import Evidence
from tradesim.evidence.studies.statistics import Deflated
from tradesim.evidence.studies.sweeps import GridEvidence
from tradesim.evidence.trials.behaviour import sketch_of
from tradesim.evidence.trials.origins import TunedSettings
from tradesim.evidence.verdict import EDGE, SIGNIFICANCE, p_text, verdict
from tradesim.market.market import Market

SHARPE = "sharpe"
"""The usual objective."""
SKETCH = "trial.sketch"
"""Where a trial's outcome holds the sketch of its positions."""


def trial_sketch(market: Market, validation: range, run: Run) -> Arrays:
    """Return the arrays by which a trial is counted, from its run on the validation bars or on the first of them."""
    bars, own = market.bars, slice(validation.start, validation.start + len(run.time))
    candles = Candles(bars.open[own], bars.high[own], bars.low[own], bars.close[own])
    return {SKETCH: sketch_of(run, candles, market.end_time(validation))}


@dataclass(frozen=True)
class Trial:
    """Scores are the objective's on the validation bars. A Sharpe ratio is per bar, until ``Tuning.yearly``."""

    number: int
    """From 1."""
    values: dict[str, object]
    early_score: float | None = None
    """After half of an agent's rounds, or on the first third of a strategy's bars."""
    score: float | None = None
    failure: str | None = None
    plateau: float | None = None
    """In a whole grid: its score, averaged with its neighbours'."""

    @property
    def state(self) -> str:
        return "failed" if self.failure is not None else "pruned" if self.score is None else "complete"


@dataclass(frozen=True, eq=False)
class Tuning:
    id: str
    trials: tuple[Trial, ...]
    best: Trial
    distinct_trials: int
    """How many they count as: those that traded alike are one."""
    settings: TunedSettings
    """The best trial's values, over those that were fixed. They carry the bars that chose them and the number tried."""
    validation: Backtest
    """The best trial on the bars that chose it. Its ``other_trials`` counts all the others, earlier ones too."""
    trained: tuple[int, int] | None
    """When an agent's training bars begin and end."""
    untouched_from: int | None
    """The first bar after those that the tuning read, if there is one."""
    deflated: Deflated
    bars_per_year: float
    objective: str = SHARPE
    grid: GridEvidence | None = None
    """If the whole grid was swept. ``best`` is then the top of its plateau."""

    @property
    def peak(self) -> Trial:
        """Return the trial with the highest score of its own."""
        return max((one for one in self.trials if one.score is not None), key=lambda one: one.score or 0)

    @property
    def trials_counted(self) -> int:
        return self.validation.other_trials + 1

    @property
    def earlier_trials(self) -> int:
        """Count the trials of other tunings, and stored backtests, on any of the validation bars."""
        return self.trials_counted - self.distinct_trials

    @property
    def deflated_text(self) -> str:
        """Spell the deflated Sharpe ratio, rounded down so that it never flatters."""
        return f"{min(math.floor(self.deflated.probability * 100) / 100, 0.99):.2f}"

    def yearly(self, score: float | None) -> float | None:
        """Return a score as it is shown: a Sharpe ratio by the year, and any other as it is."""
        return (
            None
            if score is None
            else round(score * math.sqrt(self.bars_per_year if self.objective == SHARPE else 1), 4)
        )

    @property
    def is_edge(self) -> bool:
        return self.verdict.startswith(EDGE)

    @property
    def verdict(self) -> str:
        """Judge the best trial.

        A Sharpe ratio also rewards being long in a rising market, so a backtest's checks must pass as well.
        """
        tested, least = self.validation, 1 - SIGNIFICANCE
        among, ratio = (
            f"the best of {counted(self.trials_counted, 'trial')}",
            f"deflated Sharpe ratio {self.deflated_text}",
        )
        if tested.evidence and tested.evidence.flaws:
            return f"No evidence of an edge: {tested.evidence.flaws[0]}."
        if not len(tested.run.deals):
            return f"No evidence of an edge: {among} never traded, so none did better than staying out."
        if self.grid and tested.evidence:
            return self._grid_verdict(self.grid, tested.evidence)
        if self.deflated.probability < least or tested.evidence is None:
            return f"No evidence of an edge: luck could explain {among} ({ratio}, under {least:.2f})."
        checked = verdict(tested.evidence, tested.run, in_sample=False, other_trials=tested.other_trials)
        if not checked.startswith(EDGE):
            return f"{checked.partition(';')[0]}, despite a deflated Sharpe ratio of {self.deflated_text}."
        return f"{EDGE} on the validation bars: luck hardly explains {among} ({ratio}). Confirm it on later bars."

    def _grid_verdict(self, grid: GridEvidence, evidence: Evidence) -> str:
        # Each earlier trial on these bars was one more chance, outside the grid.
        p_value = min(grid.p_value + self.earlier_trials * evidence.timing_p_value, 1)
        earlier = f", with {counted(self.earlier_trials, 'earlier trial')}" if self.earlier_trials else ""
        pick = f"the pick of {counted(len(self.trials), 'cell')} ({p_text(p_value)} against the whole grid{earlier})"
        if p_value >= SIGNIFICANCE:
            return f"No evidence of an edge: luck could explain {pick}."
        checked = verdict(evidence, self.validation.run, in_sample=False, other_trials=0)
        if not checked.startswith(EDGE):
            return f"{checked.partition(';')[0]}, though it beats the rest of the grid's luck ({p_text(p_value)})."
        return f"{EDGE} on the validation bars: luck hardly explains {pick}. Confirm it on later bars."
