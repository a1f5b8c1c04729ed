"""MetaTrader 4's reports, which list orders, turned into a table of deals. Every language has the same layout."""

import re
from dataclasses import replace

from tradesim.data.reading.numbers import rough_number
from tradesim.data.reading.stamps import stamp_kind
from tradesim.data.reading.table import Grid, Row, Table

OPPOSITE = {"buy": "sell", "sell": "buy"}
COLUMNS = "stamp type direction profit ticket symbol volume price balance commission fee swap"


def metatrader4_table(grid: Grid) -> Table | None:
    """Return the deals of a tester's page or an account's statement, or None if the grid is neither."""
    rows = [
        (line, cells) for line, cells in grid.rows() if len(cells) > 8 and cells[0].isdigit() and stamp_kind(cells[1])
    ]
    is_statement = any(any(cells[10:]) for _, cells in rows)
    deals = _statement_deals(rows) if is_statement else _tester_deals(grid, rows)
    if not deals:
        return None
    table = grid.table_of(deals, {meaning: at for at, meaning in enumerate(COLUMNS.split())})
    return (
        table if is_statement else replace(table, notes=["MetaTrader 4 counts commission and swap into each profit."])
    )


def _tester_deals(grid: Grid, rows: list[Row]) -> list[Row]:
    """Return a deal for each row that opens or closes an order."""
    named = (re.fullmatch(r"(\S+) \(.*\)", cell) for _, cells in grid.listed[:3] for cell in cells)
    symbol = next((match[1] for match in named if match), "")
    deals: list[Row] = []
    held: dict[str, tuple[str, str, float]] = {}  # By order: its first order, its side and its lots.
    rests: dict[
        tuple[str, str, float], str
    ] = {}  # The first order of what a partial close left, by time, side and lots.
    for line, cells in rows:
        _, time, kind, order, size, price, _, _, profit, balance = [*cells, ""][:10]
        lots = rough_number(size)
        if kind in OPPOSITE and not profit:
            # What a partial close leaves open comes again under a new number.
            first = rests.pop((time, kind, lots), order)
            held[order] = first, kind, lots
            if first == order:
                deals.append((line, [time, kind, "in", "", order, symbol, size, price]))
        elif profit and deals:
            if order not in held:
                raise grid.error(line, f"it closes order {order}, which no row opens. Save the whole report again.")
            first, side, open_lots = held.pop(order)
            if not lots:  # Of two orders that close each other, the second shows no size.
                size = deals[-1][1][6]
            rests[time, side, round(open_lots - rough_number(size), 8)] = first
            deals.append((line, [time, OPPOSITE[side], "out", profit, first, symbol, size, price, balance]))
    return deals


def _statement_deals(rows: list[Row]) -> list[Row]:
    """Return an entry and an exit for each closed order, and an entry for each open one."""
    deals: list[Row] = []
    for line, cells in rows:
        order, opened, kind, size, symbol, price, _, _, closed, last_price, *costs, profit = [*cells, *[""] * 5][:14]
        if kind in ("balance", "credit"):
            deals.append((line, [opened, kind, "", profit]))
        elif kind in OPPOSITE:
            deals.append((line, [opened, kind, "in", "", order, symbol.upper(), size, price]))
            if closed:
                deals.append(
                    (line, [closed, OPPOSITE[kind], "out", profit, order, symbol, size, last_price, "", *costs])
                )
    return sorted(deals, key=lambda deal: deal[1][0])
