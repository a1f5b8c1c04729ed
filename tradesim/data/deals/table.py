"""Finding the table of deals in a file: by its English titles, or as MetaTrader lays it out in any language."""

import itertools
import re
from collections.abc import Iterable

from tradesim.base.errors import TradesimError
from tradesim.data.bars import Source
from tradesim.data.deals.metatrader4 import metatrader4_table
from tradesim.data.deals.words import DIRECTIONS, KINDS, MEANINGS, bare
from tradesim.data.reading.sources import read_grid
from tradesim.data.reading.stamps import stamp_kind
from tradesim.data.reading.table import Grid, Row, Table

MAX_BYTES = 256 * 1024**2
REQUIRED = ("time", "type", "direction", "volume", "price", "profit")
METATRADER_5_TITLES = {
    13: "time deal symbol type direction volume price order commission swap profit balance comment",
    14: "time deal symbol type direction volume price order commission fee swap profit balance comment",
    15: "time deal symbol type direction volume price order cost commission fee swap profit balance comment",
}
"""Of a tester report, of an account's history, and of a history whose hidden column shows."""


def read_deal_table(source: Source) -> Table:
    """Return the deals' rows as text, by the meaning of each column."""
    grid = read_grid(source, MAX_BYTES)
    rows, missing, width = grid.rows(), list(REQUIRED), 0
    for line, cells in rows:
        meanings = list(map(_meaning, cells))
        lacking = [title for title in REQUIRED if MEANINGS[title] not in meanings]
        if not lacking:
            return _table(grid, cells, rows)
        # Another language translates the titles, but keeps their order and the words in the rows.
        if width in METATRADER_5_TITLES and len(cells) >= width and _is_listed(cells[0], cells[3], cells[4]):
            return _table(grid, METATRADER_5_TITLES[width].split(), itertools.chain([(line, cells)], rows))
        missing = min(missing, lacking, key=len)
        titles = list(itertools.takewhile(bool, cells))
        width = 0 if any(title[0].isdigit() for title in titles) else len(titles)
    if table := metatrader4_table(grid):
        return table
    raise TradesimError(
        f"{grid.name} has no table of deals: no header with the {'column' if len(missing) == 1 else 'columns'} "
        f"{', '.join(missing)}. Give MetaTrader's report of a test or an account, or its deals as CSV."
    )


def _meaning(title: str) -> str | None:
    if not title or title[0].isdigit():
        return None  # most cells of a long file, so worth the short cut
    return MEANINGS.get(bare(title))


def _is_listed(stamp: str, kind: str, direction: str) -> bool:
    """Tell a deal or a balance row from MetaTrader's orders and positions, which have no direction."""
    is_known = bare(direction) in DIRECTIONS or KINDS.get(bare(kind), "buy") not in ("buy", "sell")
    return is_known and stamp_kind(stamp) is not None


def _table(grid: Grid, titles: list[str], rows: Iterable[Row]) -> Table:
    positions = _positions(grid.name, titles)
    needed, deals, past_totals = max(positions.values()) + 1, [], False
    for line, cells in rows:
        padded = cells + [""] * (needed - len(cells))
        stamp, kind, direction, profit = (padded[positions[each]] for each in ("stamp", "type", "direction", "profit"))
        if cells == titles or (past_totals and not _is_listed(stamp, kind, direction)):
            continue  # After its totals, a report goes on to open positions and results.
        if re.match(r"(?i)(grand )?(totals?|sum)\b", stamp) or (profit and not (stamp or kind or direction)):
            past_totals = True
        # Empty rows and remarks are no deals. A damaged deal is one, so that it is refused and not passed over.
        elif kind or direction or (stamp_kind(stamp) and any(cells[positions["stamp"] + 1 :])):
            if len(cells) < needed or any(cells[len(titles) :]):
                hint = " Decimal commas need quotes or another separator." if len(cells) > needed else ""
                raise grid.error(line, f"it has {len(cells)} fields, but the header names {len(titles)} columns.{hint}")
            deals.append((line, cells))
    if not deals:
        raise TradesimError(f"{grid.name} has a header but no deals.")
    return grid.table_of(deals, positions)


def _positions(name: str, titles: list[str]) -> dict[str, int]:
    positions: dict[str, int] = {}
    for position, title in enumerate(titles):
        meaning = _meaning(title)
        if meaning == "stamp" and "stamp" in positions and title.lower() != titles[positions["stamp"]].lower():
            meaning = "time_of_day"
            if "date" in title.lower():
                positions["stamp"], position = position, positions["stamp"]
        if meaning is not None and positions.setdefault(meaning, position) != position:
            raise TradesimError(f"{name} has two {title!r} columns. Remove the one that does not belong to the deals.")
    if "position" in positions and "ticket" in positions:  # The Python package calls a deal's own number its ticket.
        positions.setdefault("deal", positions.pop("ticket"))
    return positions
