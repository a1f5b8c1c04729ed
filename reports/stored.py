"""Listings of what a workspace holds."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rich.console import Console

from tradesim.base.errors import TradesimError
from tradesim.base.settings import Settings
from tradesim.base.text import assignments, printable
from tradesim.data.bars import format_time
from tradesim.market.terms import Terms
from tradesim.reports.terminal import Printer
from tradesim.reports.wording import differing
from tradesim.workspace.cards import (
    ModelCard,
    PassesCard,
    ResultCard,
    TrainingCard,
    job_shelf,
    model_shelf,
    passes_shelf,
    result_shelf,
    training_shelf,
)
from tradesim.workspace.folder import Shelf, Workspace

Row = dict[str, object]


class _Listed(NamedTuple):
    """A stored thing's row, and the settings that may tell it from others of its kind."""

    row: Row
    kind: object = None
    settings: Mapping[str, object] | None = None
    changed: Mapping[str, object] | None = None
    """Shown even when all of its kind have them."""


def _rows[Card: Settings](shelf: Shelf[Card], describe: Callable[[Card], _Listed | None]) -> list[Row]:
    """Return a row for each entry. A damaged file is listed with its error, so that it hides nothing else."""
    rows, peers = [], defaultdict(list)
    with shelf.workspace.unchanging():
        for entry in shelf.entries():
            try:
                listed = describe(shelf.card(entry))
            except TradesimError as error:
                listed = _Listed({"error": str(error)})
            if listed is None:
                continue
            rows.append({"id": entry.id, "market": entry.market, **listed.row})
            if listed.settings is not None:
                peers[entry.market, listed.kind].append((rows[-1], listed.settings, listed.changed))
    for group in peers.values():
        names = differing([settings for _, settings, _ in group])
        for row, settings, changed in group:
            row["settings"] = {name: settings[name] for name in names if name in settings} | dict(changed or {})
    return rows


def _dates(first_time: int, end_time: int) -> Row:
    return {"from": format_time(first_time)[:10], "to": format_time(end_time)[:10]}


def _terms(costs: Mapping[str, object]) -> Row:
    """Return the costs that options set, without those that follow from the bars."""
    return {name: value for name, value in costs.items() if name in Terms.model_fields or name == "detail"}


def _model(card: ModelCard) -> _Listed:
    row = {**_dates(card.trained_from, card.trained_to), "recipe": card.recipe, "seed": card.seed}
    # An old card does not say what was changed, so it is told from the others by all its settings.
    settings = card.settings if card.changed is None else {}
    return _Listed(row, (card.agent, card.recipe, card.changed is None), settings | _terms(card.costs), card.changed)


def _unfinished_training(card: TrainingCard) -> _Listed | None:
    if card.model_id:
        return None
    row = {**_dates(card.trained_from, card.trained_to), "rounds_done": card.rounds_done - card.first_round}
    return _Listed(row, (card.agent, card.recipe), {"seed": card.seed}, card.changed)


def _passes(card: PassesCard) -> _Listed:
    row = {**_dates(card.first_time, card.end_time), "player": card.player, "passes": card.passes}
    return _Listed(row, settings=_terms(card.costs))


def _result(card: ResultCard) -> _Listed:
    row = {
        **_dates(card.first_time, card.end_time),
        "net_profit": card.net_profit,
        "in_sample": card.in_sample,
        "trader": card.model.id if card.model else card.trader,
    }
    return _Listed(row, card.trader, _terms(card.costs) | card.parameters)


def model_rows(workspace: Workspace) -> list[Row]:
    return _rows(model_shelf(workspace), _model) + _rows(training_shelf(workspace), _unfinished_training)


def passes_rows(workspace: Workspace) -> list[Row]:
    return _rows(passes_shelf(workspace), _passes)


def result_rows(workspace: Workspace) -> list[Row]:
    return _rows(result_shelf(workspace), _result)


def job_rows(workspace: Workspace) -> list[Row]:
    return _rows(job_shelf(workspace), lambda card: _Listed({"job": card.name}))


def show_rows(kind: str, rows: Sequence[Row], workspace: Workspace) -> None:
    """Print a listing."""
    page = Printer(Console())
    for unfinished in (False, True):
        for line in _table([row for row in rows if "error" not in row and ("rounds_done" in row) == unfinished]):
            page.unfolded(line)
    if any(row.get("in_sample") for row in rows):
        page.line("* In-sample: it was trained or tuned on some of these bars, or on later ones.")
    if any("rounds_done" in row for row in rows):
        page.line("The same train command resumes an unfinished training.")
    for row in rows:
        if "error" in row:
            page.unfolded(f"{row['id']}: {row['error']}", "red")
    if not rows:
        page.unfolded(f"There are no {kind} in {workspace.folder}.")


def _table(rows: Sequence[Row]) -> list[str]:
    """Return a listing's lines.

    Ids and dates are for copying, so nothing is cut or folded. What can have any length comes last.
    """
    if not rows:
        return []
    columns = []
    for name in rows[0]:
        if name == "in_sample" or (name == "settings" and not any(row[name] for row in rows)):
            continue
        cells = [name.replace("_done", "").replace("_", " "), *(_cell(row, name) for row in rows)]
        align = str.rjust if isinstance(rows[0][name], int | float) else str.ljust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    return ["  ".join(cells) for cells in zip(*columns, strict=True)]


def _cell(row: Row, name: str) -> str:
    if name == "net_profit":
        return f"{row[name]:,.2f}{'*' if row['in_sample'] else ' '}"
    value = row[name]
    return printable(assignments(value) if isinstance(value, Mapping) else str(value)).replace("\n", " ")
