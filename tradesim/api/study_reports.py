"""Reports of what training and the studies return."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from rich.console import Console

from tradesim.api.reporting import Folder, Report, Result
from tradesim.api.stored import ModelReport
from tradesim.errors import TradesimError
from tradesim.out_folder import SETTINGS_FILE
from tradesim.reports import reproduction, tuning, walkforward
from tradesim.reports.document import Document, show_document
from tradesim.reports.html.page import render_card
from tradesim.reports.terminal import Page
from tradesim.results import Backtest
from tradesim.studies.reproduction import Reproduction
from tradesim.studies.tuned import Tuning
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
        show_document(walkforward.walk_forward_document(self.study), console)
        console.line()
        super()._print(console)  # Last, so that its verdict stays in view.

    def _page(self) -> Document:
        page, own = super()._page(), walkforward.walk_forward_document(self.study)
        equity, *others = page.sections
        return replace(page, labels=[*page.labels, *own.labels], sections=[equity, *own.sections, *others])

    def _repr_html_(self) -> str:
        return render_card(self._page())


@dataclass(frozen=True, eq=False)
class ReproductionReport(Report):
    """An article's figures beside those of our seeds."""

    study: Reproduction

    def to_dict(self) -> dict[str, Any]:
        return reproduction.reproduction_json(self.study)

    def _print(self, console: Console) -> None:
        show_document(self._page(), console)

    def _page(self) -> Document:
        return reproduction.reproduction_document(self.study)

    def __repr__(self) -> str:
        return f"<ReproductionReport: {self.study.agent}, {counted(len(self.study.seeds), 'seed')}>"


@dataclass(frozen=True, eq=False)
class TuningReport(Report):
    """A tuning's trials and its verdict. Saving it also writes the best settings."""

    study: Tuning
    settings_file: Path | None = None
    """Where those are, once they have been written."""

    def to_dict(self) -> dict[str, Any]:
        return tuning.tuning_json(self.study) | {"settings_file": self.settings_file and str(self.settings_file)}

    def _print(self, console: Console) -> None:
        show_document(self._page(), console)
        if self.settings_file:
            console.line()
            Page(console).unfolded(f"The best settings are in a file: --config {self.settings_file}")

    def _page(self) -> Document:
        return tuning.tuning_document(self.study)

    def _tables(self) -> dict[str, str]:
        return {SETTINGS_FILE: tuning.settings_toml(self.study)}

    def save(self, folder: Folder) -> Path:
        return Report.save(replace(self, settings_file=Path(folder).expanduser() / SETTINGS_FILE), folder)

    def __repr__(self) -> str:
        return f"<TuningReport {self.study.id}: {counted(self.study.trials_counted, 'trial')}>"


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
