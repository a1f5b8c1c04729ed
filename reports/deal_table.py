"""Finding the table of deals in a CSV file or in MetaTrader's HTML report."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes

from tradesim.arrays import Ints
from tradesim.errors import TradesimError
from tradesim.market.reading.dates import stamp_kind
from tradesim.market.reading.table import Column, Table

MAX_BYTES = 256 * 1024**2
SEPARATORS = ",;\t|"
SPREADSHEET_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
REQUIRED = ("stamp", "type", "direction", "volume", "price", "profit")
TITLES = {
    "stamp": "time date datetime timestamp",
    "deal": "deal",
    "symbol": "symbol instrument",
    "type": "type",
    "direction": "direction entry",
    "volume": "volume lots",
    "price": "price",
    "commission": "commission commissions",
    "fee": "fee fees",
    "swap": "swap swaps",
    "profit": "profit",
    "balance": "balance",
    "ticket": "ticket",
    "stop": "stop",
    "target": "target",
    "reason": "reason",
}
MEANINGS = {title: meaning for meaning, titles in TITLES.items() for title in titles.split()}
TESTER_TITLES = "time,deal,symbol,type,direction,volume,price,order,commission,swap,profit,balance,comment"

Row = tuple[int, list[str]]
"""A line number and the cells."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DealTable(Table):
    """Any amount of other text may stand between deals, so each row keeps its own line number."""

    lines: Ints

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}"


def read_deal_table(path: Path) -> DealTable:
    """The deals' rows as text, by the meaning of each column."""
    text = _text(path)
    is_page = re.search(r"(?i)<(html|table)\b", text[:10_000]) is not None
    missing: tuple[str, ...] = REQUIRED
    for separator in [""] if is_page else SEPARATORS:
        rows = _page_rows(text) if is_page else _delimited_rows(path.name, text, separator)
        above: list[str] = []
        for line, cells in rows:
            titles = list(map(_meaning, cells))
            lacking = tuple(meaning for meaning in REQUIRED if meaning not in titles)
            if not lacking:
                return _table(path.name, cells, rows, separator, is_page=is_page)
            if _is_first_tester_row(cells, above):
                return _table(
                    path.name, TESTER_TITLES.split(","), iter([(line, cells), *rows]), separator, is_page=is_page
                )
            missing, above = min(missing, lacking, key=len), cells
    wanted = ", ".join(TITLES[meaning].split()[0] for meaning in missing)
    raise TradesimError(
        f"{path.name} has no table of deals: no header with the column{'s' * (len(missing) > 1)} {wanted}. "
        "Give MetaTrader 5's HTML tester report, or its deals as CSV."
    )


def _text(path: Path) -> str:
    try:
        if not path.is_file():
            raise TradesimError(f"{path} is not a file. Give a deal list, such as deals.csv, or a tester report.")
        if path.stat().st_size > MAX_BYTES:
            raise TradesimError(f"{path.name} is over the limit of {MAX_BYTES >> 20} MiB. Export a shorter span.")
        content = path.read_bytes()
    except OSError as error:
        raise TradesimError(f"Cannot read {path}: {error.strerror}.") from error
    if content.startswith(SPREADSHEET_SIGNATURES):
        raise TradesimError(
            f"{path.name} is a spreadsheet or an archive. Save the deals as CSV, or the report as HTML."
        )
    if (text := from_bytes(content).best()) is None:
        raise TradesimError(f"{path.name} is not text. Give a CSV file of deals, or an HTML tester report.")
    return str(text)


def _meaning(title: str) -> str | None:
    """``<Profit (USD)>`` means ``profit``."""
    if title[:1].isdigit():
        return None  # most cells of a long file, so worth the short cut
    return MEANINGS.get(re.sub(r"\(.*\)|[\W_]", "", title[:60].lower()))


def _is_first_tester_row(cells: list[str], above: list[str]) -> bool:
    """A terminal in another language translates the titles, but keeps their order and the deposit row's type."""
    width = TESTER_TITLES.count(",") + 1
    filled = [index for index, title in enumerate(above) if title]
    return filled == list(range(width)) and len(cells) >= width and cells[3].lower() == "balance"


def _table(name: str, titles: list[str], rows: Iterator[Row], separator: str, *, is_page: bool) -> DealTable:
    positions = _positions(name, titles)
    needed, lines, deals = max(positions.values()) + 1, [], []
    for line, cells in rows:
        padded = cells + [""] * (needed - len(cells))
        if _is_deal(padded, positions) and cells != titles:
            if len(cells) < needed or any(cells[len(titles) :]):
                raise TradesimError(
                    f"{name}, line {line}: it has {len(cells)} fields, but the header names {len(titles)} columns."
                    + " Decimal commas need quotes or another separator." * (separator == "," and len(cells) > needed)
                )
            lines.append(line)
            deals.append(cells)
        elif is_page:
            break  # the row of totals
    else:
        if is_page:
            raise TradesimError(f"{name} is cut short: its table of deals has no end. Save the report again.")
    if not deals:
        raise TradesimError(f"{name} has a header but no deals.")
    columns = {meaning: text_column([cells[position] for cells in deals]) for meaning, position in positions.items()}
    named = {meaning: titles[position] for meaning, position in positions.items()}
    return DealTable(name, columns, named, lines=np.array(lines), separator=separator)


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
    return positions


def _is_deal(cells: list[str], positions: dict[str, int]) -> bool:
    """Empty rows, totals and remarks are not. A damaged deal is, so that it is refused and not passed over."""
    stamp = cells[positions["stamp"]]
    if re.match(r"(?i)(grand )?(totals?|sum)\b", stamp):
        return False
    has_words = any(cells[positions[meaning]] for meaning in ("type", "direction"))
    return has_words or (stamp_kind(stamp) is not None and any(cells[positions["stamp"] + 1 :]))


def text_column(cells: list[str]) -> Column:
    """Built from buffers, because ``pyarrow.array`` imports pandas."""
    encoded = [cell.encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    return pa.chunked_array([pa.StringArray.from_buffers(len(cells), *buffers)])


def _delimited_rows(name: str, text: str, separator: str) -> Iterator[Row]:
    # Line by line, so that a stray quotation mark in a comment cannot swallow the deals after it.
    for line, content in enumerate(io.StringIO(text, newline=None), 1):
        try:
            cells = next(csv.reader([content], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise TradesimError(f"{name}, line {line}: it is far too long for a deal.") from error
        yield line, [cell.strip() for cell in cells]


def _page_rows(text: str) -> Iterator[Row]:
    page = PageRows()
    page.feed(text)
    return ((line, [cell.strip() for cell in cells]) for line, cells in page.rows)


class PageRows(HTMLParser):
    """The finished rows of every table in a page. A cell that spans columns is followed by empty ones."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self._cells: list[str] = []
        self._open_cell: int | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("td", "th"):
            span = dict(attrs).get("colspan") or ""
            self._open_cell = len(self._cells)
            self._cells += [""] * (int(span) if re.fullmatch(r"[1-9]\d?", span) else 1)

    def handle_data(self, data: str) -> None:
        if self._open_cell is not None:
            self._cells[self._open_cell] += data

    def handle_endtag(self, tag: str) -> None:
        if tag == "tr":
            self.rows.append((self.getpos()[0], self._cells))
            self._cells, self._open_cell = [], None
