"""Reports of what training and the studies return."""

from typing import TYPE_CHECKING, overload

from tradesim.base.errors import TradesimError
from tradesim.evidence.backtest import Backtest
from tradesim.evidence.studies.reproduction import Reproduction
from tradesim.evidence.studies.tuning import Tuning
from tradesim.evidence.studies.walk_forward import WalkForward
from tradesim.reports.model import ModelReport
from tradesim.reports.report import Report
from tradesim.reports.reproduction import ReproductionReport
from tradesim.reports.result import Result
from tradesim.reports.tuning import TuningReport
from tradesim.reports.walk_forward import WalkForwardResult

if TYPE_CHECKING:
    from tradesim.training.models import Model


@overload
def report(subject: Backtest | WalkForward) -> Result: ...
@overload
def report(subject: "Model") -> ModelReport: ...
@overload
def report(subject: Reproduction | Tuning) -> Report: ...
def report(subject: "Backtest | WalkForward | Model | Reproduction | Tuning") -> Report:
    """Return something to show and save, from what ``train``, ``tune``, ``walk_forward`` or ``reproduce`` gave."""
    match subject:
        case Backtest():
            return Result(subject)
        case WalkForward():
            return WalkForwardResult(subject.backtest, subject)
        case Reproduction():
            return ReproductionReport(subject)
        case Tuning():
            return TuningReport(subject)
    if not hasattr(subject, "card"):  # Asking whether it is a Model would import torch.
        raise TradesimError(
            f"report takes what train, tune, walk_forward or reproduce returned, not {type(subject).__name__}."
        )
    return ModelReport(subject.id, subject.card)
