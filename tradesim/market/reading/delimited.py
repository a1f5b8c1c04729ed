"""Text in columns: finding the separator, the header and the rows, whatever stands above or below them."""

import codecs
import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from tradesim.errors import TradesimError
from tradesim.market.reading import limits
from tradesim.market.reading.columns import (
    PRICES,
    SAMPLE_ROWS,
    TEXT_MEANINGS,
    named_columns,
    title_meaning,
    unnamed_columns,
)
from tradesim.market.reading.dates import stamp_kind
from tradesim.market.reading.extra_columns import extra_positions
from tradesim.market.reading.numbers import is_number
from tradesim.market.reading.table import Table, shortened

Content: TypeAlias = NDArray[np.uint8]
"""A file's bytes. An array, because numpy fills a large one three times as fast as Python fills ``bytes``."""

HEAD_BYTES = 1 << 18
_SEPARATORS = ("\t", ";", ",", "|", " ")
_HEAD_LINES = 120
_FEW_TEXTS = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class _Head:
    """The first lines, split into cells."""

    separator: str
    rows: list[list[str]]
    data: list[int]
    """Which of the rows look like bars."""


def read_delimited(name: str, content: Content, extra: Sequence[str] = ()) -> Table:
    """The table in UTF-8 text."""
    if content[:3].tobytes() == codecs.BOM_UTF8:
        content = content[3:]
    if re.search(rb"\r[^\n]", content[:HEAD_BYTES].tobytes()):
        content = _replaced(content, rb"\r\r?\n|\r", b"\n")
    line_count = _count_lines(content)
    limits.check_shape(name, rows=line_count)
    head = _split_head(name, content)
    if head.separator == " ":
        content = _replaced(content, rb"(?m)^ +(?=\S)|(?<=\S) +(?=[\r\n]|\Z)|(?<= ) +", b"")
    sample = [head.rows[index] for index in head.data[:SAMPLE_ROWS]]
    widths = [len(row) for row in sample]
    width = max(widths, key=widths.count)
    limits.check_shape(name, columns=width)
    sample = [row for row in sample if len(row) == width]

    header = _header_line(head, width)
    if header is None:
        first, titles, positions = _first_bar_line(head), [""] * width, unnamed_columns(name, sample)
    else:
        first, titles = header + 1, _titles(name, head, header, sample[0])
        positions = named_columns(name, titles, sample)
    positions |= extra_positions(name, titles, extra)
    while first < head.data[0] and not any(map(_is_stamp_or_number, head.rows[first])):
        first += 1
    body = content[np.flatnonzero(content[:HEAD_BYTES] == ord("\n"))[first - 1] + 1 :] if first else content

    cells, skipped = _parse(name, body, head.separator, width, positions, first)
    if first + cells.num_rows + len(skipped) < line_count:
        raise _open_quote(name, content)
    decimals = {len(row[positions[price]].replace(",", ".").partition(".")[2]) for row in sample for price in PRICES}
    return Table(
        name,
        {meaning: cells.column(str(position)) for meaning, position in positions.items()},
        {meaning: titles[position] for meaning, position in positions.items()},
        first + 1,
        tuple(skipped),
        separator=head.separator,
        written_decimals=decimals.pop() if len(decimals) == 1 else None,
        symbol=_ticker(head.rows[:first], positions["close"]),
    )


def _replaced(content: Content, pattern: bytes, new: bytes) -> Content:
    return np.frombuffer(re.sub(pattern, new, content.tobytes()), np.uint8)


def _count_lines(content: Content) -> int:
    # In pieces that stay in the processor's cache.
    pieces = (content[start : start + HEAD_BYTES] for start in range(0, len(content), HEAD_BYTES))
    return sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces) + (content[-1:].tobytes() != b"\n")


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.strip()
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=separator == " "), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in row]


def _is_stamp_or_number(cell: str) -> bool:
    return is_number(cell) or stamp_kind(cell) is not None


def _count_numbers(row: list[str]) -> int:
    return sum(map(is_number, row))


def _is_data(row: list[str]) -> bool:
    numbers = _count_numbers(row)
    return numbers >= 5 or (numbers >= 1 and any(stamp_kind(cell) for cell in row[:12]))


def _split_head(name: str, content: Content) -> _Head:
    lines = content[:HEAD_BYTES].tobytes().decode(errors="ignore").split("\n", _HEAD_LINES)[:_HEAD_LINES]
    opening = next((line.strip() for line in lines if line.strip()), "")
    if not opening:
        raise TradesimError(f"{name} is empty.")
    if re.match(r'[\[{]\s*([\[{"]|$)|<[!?]|<(html|table)', opening, re.IGNORECASE):
        kind = "a web page" if opening[0] == "<" else "JSON"
        raise TradesimError(f"{name} is {kind}, not a table of bars. Bars are read from CSV and Parquet files.")
    for separator in _SEPARATORS:
        limits.check_shape(name, columns=max(line.count(separator) for line in lines) * (separator != " "))
        rows = [_cells(line.rstrip("\r"), separator) for line in lines]
        data = [index for index, row in enumerate(rows) if len(row) > 1 and _is_data(row)]
        # Details above the table, such as "Exported,2024-01-31", are narrower than its rows.
        data = [index for index in data if _count_numbers(rows[index]) >= 4] or data
        if data and 2 * len(data) > sum(bool(re.search(r"\d.*\d", line)) for line in lines[data[0] :]) // 2:
            return _Head(separator, rows, data)
    raise TradesimError(
        f"{name} holds no bars: no line has a date and prices. It starts with {shortened(opening, 60)!r}."
    )


def _header_line(head: _Head, width: int) -> int | None:
    """The line above the bars that names most columns, or else the last that has words over all of them."""
    above = head.rows[: head.data[0]]
    scores = [sum(title_meaning(cell) is not None for cell in row) for row in above]
    if scores and max(scores) >= 2:
        return len(scores) - 1 - scores[::-1].index(max(scores))
    words = [sum(bool(cell) and not _is_stamp_or_number(cell) for cell in row) for row in above]
    worded = [line for line, row in enumerate(above) if len(row) == width <= words[line] + 1]
    return worded[-1] if worded and not any(map(stamp_kind, above[worded[-1]])) else None


def _first_bar_line(head: _Head) -> int:
    """Without a header, a damaged first bar must not pass for a title."""
    first = head.data[0]
    while first and any(map(stamp_kind, head.rows[first - 1][:1])):
        first -= 1
    return first


def _titles(name: str, head: _Head, header: int, row: list[str]) -> list[str]:
    titles = head.rows[header]
    if len(titles) == len(row) - 1 and row[-1] and stamp_kind(row[0]):
        if title_meaning(titles[0]) != "stamp":
            titles = ["", *titles]  # R leaves the column of row names unnamed.
        elif stamp_kind(row[1]) == "time_of_day":
            titles = [titles[0], "time", *titles[1:]]
    width = len(titles)
    while titles and not titles[-1]:
        titles = titles[:-1]
    if len(titles) > len(row) or any(row[width:]):
        raise TradesimError(
            f"{name}, line {head.data[0] + 1}: it has {len(row)} fields, but the header names {len(titles)} columns."
            + (
                " Decimal commas need another separator, or quotes."
                * (head.separator == "," and len(titles) < len(row))
            )
        )
    return titles + [""] * (len(row) - len(titles))


def _ticker(rows: list[list[str]], position: int) -> str | None:
    """yfinance names the symbol in a header row of its own, and others in a line of details."""
    for row in rows:
        if len(row) > 1 and title_meaning(row[0]) == "symbol" and title_meaning(row[1]) is None:
            return row[position if position < len(row) and row[position] else 1] or None
    return None


def _parse(
    name: str, body: Content, separator: str, width: int, positions: dict[str, int], lines_above: int
) -> tuple[pa.Table, list[int]]:
    """The wanted columns, and the lines of words that were passed over."""
    skipped: list[int] = []
    broken: list[TradesimError] = []

    def on_other_width(row: arrow_csv.InvalidRow) -> str:
        line, cells = lines_above + row.number, _cells(row.text, separator)
        if not _is_data(cells) and not re.match(r'\s*"?\d', row.text):
            skipped.append(line)
            return "skip"
        cause = f"it has {row.actual_columns} fields where the other lines have {width}"
        broken.append(TradesimError(f"{name}, line {line}: {cause}: {shortened(row.text, 80)!r}."))
        return "error"

    def read(text: Content | bytes, *, clean: bool) -> pa.Table:
        types = {
            str(position): pa.float64() if clean and meaning not in TEXT_MEANINGS else pa.string()
            for meaning, position in positions.items()
        }
        if "time_of_day" in positions:
            # Few different dates and times of day fill millions of rows.
            types |= {str(positions[meaning]): _FEW_TEXTS for meaning in ("stamp", "time_of_day")}
        return arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)),
            # Only a single thread can tell the number of a line.
            arrow_csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=clean, block_size=1 << 22),
            arrow_csv.ParseOptions(
                delimiter=separator, ignore_empty_lines=False, invalid_row_handler=None if clean else on_other_width
            ),
            arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[""]),
        )

    try:
        return read(body, clean=True), skipped
    except pa.ArrowInvalid:
        pass  # Some row is ragged, or some number is not plain. Read them as text, and look closer.
    try:
        return read(body.tobytes().decode(errors="replace").encode(), clean=False), skipped
    except pa.ArrowInvalid as error:
        raise (broken[0] if broken else _open_quote(name, body, lines_above)) from error


def _open_quote(name: str, content: Content, lines_above: int = 0) -> TradesimError:
    for line, text in enumerate(content.tobytes().split(b"\n"), lines_above + 1):
        if text.count(b'"') % 2:
            return TradesimError(f"{name}, line {line}: a quotation mark is not closed on its line.")
    return TradesimError(f"{name} cannot be split into rows: a line is far too long, or its quotes are unbalanced.")
