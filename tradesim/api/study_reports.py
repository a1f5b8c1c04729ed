"""Reports of what training and the studies return."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

from rich.console import Console

from tradesim.api.reporting import Report, Result
from tradesim.api.stored import ModelReport
from tradesim.errors import TradesimError
from tradesim.reports import reproduction, walkforward
from tradesim.reports.html.page import Document, render_card
from tradesim.reports.html.studies import reproduction_page, walk_forward_page
from tradesim.results import Backtest
from tradesim.studies.reproduction import Reproduction
from tradesim.studies.walk import WalkForward
from tradesim.text import counted

if TYPE_CHECKING:
    from tradesim.training.models import Model


@dataclass(frozen=True, eq=False, repr=False)
class WalkForwardResult(Result):
    """The stitched run as an ordinary result, with the folds and the seeds in its reports."""

    study: WalkForward

    def to_dict(self) -> dict[str, Any]:
        return walkforward.walk_forward_json(self.study)

    def _print(self, console: Console) -> None:
        walkforward.show_walk_forward(self.study, console)

    def _page(self) -> Document:
        return walk_forward_page(self.study)

    def _repr_html_(self) -> str:
        return render_card(self._page())


@dataclass(frozen=True, eq=False)
class ReproductionReport(Report):
    study: Reproduction

    def to_dict(self) -> dict[str, Any]:
        return reproduction.reproduction_json(self.study)

    def _print(self, console: Console) -> None:
        reproduction.show_reproduction(self.study, console)

    def _page(self) -> Document:
        return reproduction_page(self.study)

    def __repr__(self) -> str:
        return f"<ReproductionReport: {self.study.agent}, {counted(len(self.study.seeds), 'seed')}>"


@overload
def report(subject: Backtest | WalkForward) -> Result: ...
@overload
def report(subject: "Model") -> ModelReport: ...
@overload
def report(subject: Reproduction) -> Report: ...
def report(subject: "Backtest | WalkForward | Model | Reproduction") -> Report:
    """Something to show and save, from what ``train``, ``walk_forward`` or ``reproduce`` returned."""
    match subject:
        case Backtest():
            return Result(subject)
        case WalkForward():
            return WalkForwardResult(subject.backtest, subject)
        case Reproduction():
            return ReproductionReport(subject)
    if not hasattr(subject, "card"):  # Asking whether it is a Model would import torch.
        raise TradesimError(
            f"report takes what train, walk_forward or reproduce returned, not {type(subject).__name__}."
        )
    return ModelReport(subject.id, subject.card)
