"""Reports of what training and the studies return."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from tradesim.base.errors import TradesimError
from tradesim.evidence.backtest import Backtest
from tradesim.evidence.studies.reproduction import Reproduction
from tradesim.evidence.studies.tuning import Tuning
from tradesim.evidence.studies.walk_forward import WalkForward
from tradesim.jobs.traders.records import backtest_of
from tradesim.reports.model import ModelReport
from tradesim.reports.report import Report
from tradesim.reports.reproduction import ReproductionReport
from tradesim.reports.result import Result
from tradesim.reports.tuning import TuningReport
from tradesim.reports.walk_forward import WalkForwardResult
from tradesim.workspace.counting import CountedTest
from tradesim.workspace.folder import Workspace

if TYPE_CHECKING:
    from tradesim.training.models import Model


@overload
def report(subject: Backtest | WalkForward) -> Result: ...
@overload
def report(subject: Model) -> ModelReport: ...
@overload
def report(subject: Reproduction | Tuning) -> Report: ...
def report(subject: Any) -> Report:
    """Return something to show and save, from what a training or a study gave, or from a Cerebro that has run."""
    match subject:
        case Backtest():
            return Result(subject)
        case WalkForward():
            return WalkForwardResult(subject.backtest, subject)
        case Reproduction():
            return ReproductionReport(subject)
        case Tuning():
            return TuningReport(subject)
    if hasattr(subject, "runstrats"):
        return _cerebro_result(subject)
    if not hasattr(subject, "card"):  # Asking whether it is a Model would import torch.
        raise TradesimError(
            f"report takes what train, tune, walk_forward or reproduce returned, not {type(subject).__name__}."
        )
    return ModelReport(subject.id, subject.card)


def _cerebro_result(cerebro: Any) -> Result:
    """Judge, count and store the run of a user's own Cerebro."""
    from tradesim.engines.cerebro import Broker

    if not isinstance(broker := cerebro.broker, Broker):
        raise TradesimError("A report needs tradesim's account: set cerebro.broker = Broker(market) before the run.")
    run, market = broker.result(), broker.market.funded(broker.startingcash)
    span = market.span_between(int(run.time[0]), int(run.time[-1]) + 1)
    if len(cerebro.runstrats) != 1 or len(broker.feeds) != len(market.parts(span)) or len(span) != len(run.time):
        raise TradesimError(
            "A report is of one run, with a feed for each symbol over the same dates. To search, use tune."
        )
    strategies = cerebro.runstrats[0]
    name, parameters = " + ".join(type(one).__name__ for one in strategies), dict(vars(strategies[0].p))
    tested = backtest_of(market, span, run, name, "backtrader", parameters, [])
    if broker.sight and broker.sight.whole_arrays and tested.evidence:
        flaw = "the strategy has had later bars in hand, and only tradesim.backtest can check that it did not use them"
        tested = replace(tested, evidence=replace(tested.evidence, flaws=(flaw, *tested.evidence.flaws)))
    return Result(CountedTest(Workspace(), market, tested, parameters).stored())
