"""What a workspace holds: listing, loading, comparing and removing."""

from dataclasses import replace
from typing import Any, Literal

from tradesim.base.errors import TradesimError
from tradesim.base.files import Folder
from tradesim.base.settings import suggestion
from tradesim.reports import stored
from tradesim.reports.comparison import Comparison
from tradesim.reports.model import ModelReport
from tradesim.reports.result import Result
from tradesim.reports.walk_forward import WalkForwardResult
from tradesim.workspace import removal, results
from tradesim.workspace.cards import job_shelf, model_shelf, passes_shelf, result_shelf
from tradesim.workspace.counting import recounted
from tradesim.workspace.folder import Workspace
from tradesim.workspace.trials import TrialLog

Kind = Literal["models", "passes", "results", "studies"]

_ROWS = {
    "models": stored.model_rows,
    "passes": stored.passes_rows,
    "results": stored.result_rows,
    "studies": stored.job_rows,
}


def list_stored(kind: Kind, *, workspace: Folder | None = None) -> list[dict[str, Any]]:
    """Return a row for each, oldest first, as ``tradesim KIND --json`` gives them."""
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
    """Return a past backtest. Its verdict also counts the trials made since."""
    folder = Workspace(workspace)
    tested, walk = results.load_result(folder, result_id)
    tested = recounted(TrialLog(folder), tested)
    return WalkForwardResult(tested, replace(walk, backtest=tested)) if walk else Result(tested)


def describe_model(model_id: str, *, workspace: Folder | None = None) -> ModelReport:
    """Return a stored model's settings, and its training and validation curves."""
    folder = Workspace(workspace)
    with folder.unchanging():
        entry = model_shelf(folder).find(model_id)
        if entry is None:
            raise TradesimError(f"There is no model {model_id} in {folder.folder}. `tradesim models` lists them.")
        return ModelReport(entry.id, model_shelf(folder).card(entry))


def compare(*compared: str | Result, workspace: Folder | None = None) -> Comparison:
    """Set results side by side, given as they are or by id. Each verdict counts all the trials made so far."""
    if len(compared) < 2:
        raise TradesimError("Give at least two results to compare. `tradesim results` lists their ids.")
    folder = Workspace(workspace)
    tests = [one.backtest if isinstance(one, Result) else results.load_result(folder, one)[0] for one in compared]
    log = TrialLog(folder)
    return Comparison(tuple(Result(recounted(log, one)) for one in tests))
