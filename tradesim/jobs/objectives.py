"""What a study ranks runs by."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tradesim.account.run import Run
from tradesim.base.errors import TradesimError
from tradesim.base.own_code import Code, named_functions
from tradesim.base.plugins import blamed_on, names_a_file
from tradesim.base.settings import suggestion
from tradesim.evidence.studies.statistics import score_of
from tradesim.evidence.studies.tuning import SHARPE
from tradesim.reports.figures import deal_results, run_metrics

FEWEST_TRADES = 20
"""With fewer, a profit factor or a recovery factor says nothing, and scores 0."""
_LARGEST_FACTOR = 1_000.0


def _profit_factor(run: Run) -> float:
    results = deal_results(run.deals)
    return _factor(run, float(results[results > 0].sum()), -float(results[results < 0].sum()))


def _factor(run: Run, gain: float, loss: float) -> float:
    if (~run.deals.is_entry).sum() < FEWEST_TRADES:
        return 0.0
    return min(gain / max(loss, 0.01), _LARGEST_FACTOR)


_NAMED: dict[str, Callable[[Run], float]] = {
    SHARPE: score_of,
    "profit-factor": _profit_factor,
    "recovery-factor": lambda run: _factor(run, run.net_profit, run.equity_drawdown.maximal),
    "net-profit": lambda run: run.net_profit,
}


@dataclass(frozen=True)
class Objective:
    name: str = SHARPE
    own: Code | None = None
    """The user's function from a run's metrics to a number."""

    @classmethod
    def of(cls, given: str | Callable[..., Any] | None) -> Objective:
        if callable(given) or (given and names_a_file(given)):
            own = Code.of(given) if callable(given) else named_functions(given)[0]
            return cls(str(own), own)
        name = (given or SHARPE).lower().replace("_", "-")
        if name not in _NAMED:
            raise TradesimError(f"Unknown objective {given!r}. {suggestion(name, list(_NAMED))} Or FILE.py:function.")
        return cls(name)

    @property
    def identity(self) -> str:
        return self.own.digest + self.own.name if self.own else self.name

    def __call__(self, run: Run) -> float:
        if self.own is None:
            return _NAMED[self.name](run)
        function, metrics = self.own.load(), run_metrics(run)
        with blamed_on(f"The objective {self.own}"):
            score = function(metrics)
            if score is None or not math.isfinite(score):
                raise TradesimError(f"it must return a finite number, not {score!r}.")
            return float(score)
