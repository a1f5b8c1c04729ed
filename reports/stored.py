"""Listings of what a workspace holds."""

from collections.abc import Callable, Sequence

from rich.console import Console

from tradesim.errors import TradesimError
from tradesim.market.bars import format_time
from tradesim.reports.files import json_text
from tradesim.reports.terminal import Page
from tradesim.text import printable
from tradesim.workspace.cards import job_shelf, model_shelf, passes_shelf, result_shelf, training_shelf
from tradesim.workspace.container import Card
from tradesim.workspace.folder import Shelf, Workspace

Row = dict[str, object]


def _rows(shelf: Shelf[Card], describe: Callable[[Card], Row | None]) -> list[Row]:
    """A damaged file is listed with its error, so that it hides nothing else and can be removed."""
    rows = []
    with shelf.workspace.unchanging():
        for entry in shelf.entries():
            try:
                row = describe(shelf.card(entry))
            except TradesimError as error:
                row = {"error": str(error)}
            if row:
                rows.append({"id": entry.id, "market": entry.market, **row})
    return rows


def _dates(first_time: int, end_time: int) -> Row:
    return {"from": format_time(first_time)[:10], "to": format_time(end_time)[:10]}


def model_rows(workspace: Workspace) -> list[Row]:
    return _rows(
        model_shelf(workspace),
        lambda card: {**_dates(card.trained_from, card.trained_to), "recipe": card.recipe, "seed": card.seed},
    ) + _rows(
        training_shelf(workspace),
        lambda card: (
            None
            if card.model_id
            else {**_dates(card.trained_from, card.trained_to), "rounds_done": card.rounds_done - card.first_round}
        ),
    )


def passes_rows(workspace: Workspace) -> list[Row]:
    return _rows(
        passes_shelf(workspace),
        lambda card: {**_dates(card.first_time, card.end_time), "player": card.player, "passes": card.passes},
    )


def result_rows(workspace: Workspace) -> list[Row]:
    return _rows(
        result_shelf(workspace),
        lambda card: {
            **_dates(card.first_time, card.end_time),
            "net_profit": card.net_profit,
            "in_sample": card.in_sample,
            "trader": card.model.id if card.model else card.trader,
        },
    )


def job_rows(workspace: Workspace) -> list[Row]:
    return _rows(job_shelf(workspace), lambda card: {"job": card.name})


def show_rows(kind: str, rows: Sequence[Row], workspace: Workspace, as_json: bool) -> None:
    if as_json:
        print(json_text({kind: rows}))
        return
    page = Page(Console())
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
    """Ids and dates are for copying, so nothing is cut or folded. The one name of any length comes last."""
    if not rows:
        return []
    columns = []
    for name in [name for name in rows[0] if name != "in_sample"]:
        cells = [name.replace("_done", "").replace("_", " "), *(_cell(row, name) for row in rows)]
        align = str.rjust if isinstance(rows[0][name], int | float) else str.ljust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    return ["  ".join(cells) for cells in zip(*columns, strict=True)]


def _cell(row: Row, name: str) -> str:
    if name == "net_profit":
        return f"{row[name]:,.2f}{'*' if row['in_sample'] else ' '}"
    return printable(str(row[name])).replace("\n", " ")


def show_removed(ids: Sequence[str], as_json: bool) -> None:
    if as_json:
        print(json_text({"removed": ids}))
    else:
        Page(Console()).unfolded(f"Removed {', '.join(ids)}.")
