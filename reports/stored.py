"""Listings of what a workspace holds."""

from collections.abc import Callable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tradesim.errors import TradesimError
from tradesim.market.bars import format_time
from tradesim.reports.files import json_text
from tradesim.text import printable
from tradesim.workspace.cards import model_shelf, passes_shelf, result_shelf, training_shelf
from tradesim.workspace.container import Card
from tradesim.workspace.folder import Shelf, Workspace

Row = dict[str, object]


def _rows(shelf: Shelf[Card], describe: Callable[[Card], Row | None]) -> list[Row]:
    """A damaged file is listed with its error, so that it hides nothing else and can be removed."""
    rows = []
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
        lambda card: None if card.model_id else {"unfinished": f"{card.rounds_done - card.first_round} rounds done"},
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
            "trader": card.model.id if card.model else card.trader,
            **_dates(card.first_time, card.end_time),
            "net_profit": card.net_profit,
            "in_sample": card.in_sample,
        },
    )


def show_rows(kind: str, rows: Sequence[Row], workspace: Workspace, as_json: bool) -> None:
    if as_json:
        print(json_text({kind: rows}))
        return
    console, readable = Console(), [row for row in rows if "error" not in row]
    table = Table(box=None, pad_edge=False)
    names = list(dict.fromkeys(name for row in readable for name in row))
    for name in names:
        is_number = any(isinstance(row.get(name), int | float) for row in readable)
        # Ids are for copying, so they are never cut.
        table.add_column(
            name.replace("_", " "), justify="right" if is_number else "left", overflow="fold", no_wrap=name == "id"
        )
    for row in readable:
        table.add_row(*(Text(_cell(row.get(name))) for name in names))
    if readable:
        console.print(table)
    for row in rows:
        if "error" in row:
            console.print(Text(printable(f"{row['id']}: {row['error']}"), "red"), soft_wrap=True)
    if not rows:
        console.print(Text(printable(f"There are no {kind} in {workspace.folder}.")), soft_wrap=True)


def _cell(value: object) -> str:
    match value:
        case None | False:
            return ""
        case True:
            return "yes"
        case float():
            return f"{value:,.2f}"
        case _:
            return printable(str(value))


def show_removed(ids: Sequence[str], as_json: bool) -> None:
    print(json_text({"removed": ids}) if as_json else printable(f"Removed {', '.join(ids)}."))
