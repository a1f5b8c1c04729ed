"""What a workspace holds: listing, loading and removing."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from rich.console import Console

from tradesim.api.reporting import Folder, Report, Result, data_frame
from tradesim.errors import TradesimError
from tradesim.reports import jobs, stored
from tradesim.reports.html.model import model_page
from tradesim.reports.html.page import Document
from tradesim.settings import suggestion
from tradesim.text import printable
from tradesim.workspace import removal, results
from tradesim.workspace.cards import ModelCard, job_shelf, model_shelf, passes_shelf, result_shelf
from tradesim.workspace.counting import recounted
from tradesim.workspace.folder import Workspace
from tradesim.workspace.trials import TrialLog

if TYPE_CHECKING:
    import pandas

Kind = Literal["models", "passes", "results", "studies"]

_ROWS = {
    "models": stored.model_rows,
    "passes": stored.passes_rows,
    "results": stored.result_rows,
    "studies": stored.job_rows,
}


def list_stored(kind: Kind, *, workspace: Folder | None = None) -> list[dict[str, Any]]:
    """A row for each, oldest first, as ``tradesim KIND --json`` gives them."""
    _check(kind)
    return _ROWS[kind](Workspace(workspace))


def remove_stored(kind: Kind, *names: str, workspace: Folder | None = None) -> list[str]:
    """Remove by id or by market, or nothing if any name is unknown. Returns the ids removed."""
    _check(kind)
    folder = Workspace(workspace)
    if kind == "models":
        return removal.remove_models(folder, names)
    if kind != "passes":
        TrialLog(folder)  # It records the trials that an earlier release kept only in these files.
    shelves: dict[str, Any] = {"passes": passes_shelf, "results": result_shelf, "studies": job_shelf}
    return removal.remove([shelves[kind](folder)], names)


def _check(kind: str) -> None:
    if kind not in _ROWS:
        raise TradesimError(f"A workspace holds no {kind!r}. {suggestion(str(kind), list(_ROWS))}")


def load_result(result_id: str, *, workspace: Folder | None = None) -> Result:
    """A past backtest. Its verdict also counts the trials made since."""
    folder = Workspace(workspace)
    tested = results.load_result(folder, result_id)
    return Result(recounted(TrialLog(folder), tested))


@dataclass(frozen=True, eq=False)
class ModelReport(Report):
    """How a model was trained."""

    id: str
    card: ModelCard

    @property
    def checkpoints(self) -> "pandas.DataFrame":
        """The net profit on the learning and on the validation bars, by the number of updates."""
        columns = zip(jobs.CHECKPOINT_KEYS, zip(*self.card.checkpoints, strict=True), strict=True)
        return data_frame(dict(columns)).set_index("updates").astype(float)

    def to_dict(self) -> dict[str, Any]:
        return jobs.model_json(self.id, self.card)

    def _print(self, console: Console) -> None:
        jobs.show_model(f"Model {self.id}", self.card, console)

    def _page(self) -> Document:
        return model_page(self.id, self.card)

    def __repr__(self) -> str:
        return printable(f"<ModelReport {self.id}: {self.card.market}, {self.card.chosen_updates:,} updates>")


def describe_model(model_id: str, *, workspace: Folder | None = None) -> ModelReport:
    """A stored model's settings, and its training and validation curves."""
    folder = Workspace(workspace)
    with folder.unchanging():
        entry = model_shelf(folder).find(model_id)
        if entry is None:
            raise TradesimError(f"There is no model {model_id} in {folder.folder}. `tradesim models` lists them.")
        return ModelReport(entry.id, model_shelf(folder).card(entry))
