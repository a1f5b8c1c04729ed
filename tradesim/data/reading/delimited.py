"""Text in columns, which pyarrow splits."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from tradesim.base.errors import TradesimError
from tradesim.data.reading.table import TEXT_MEANINGS, Grid, Row, Table, check_limits

HEAD_BYTES = 1 << 18
_FEW_TEXTS = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True, eq=False, kw_only=True)
class TextGrid(Grid):
    content: memoryview
    line_count: int

    def rows(self) -> Iterator[Row]:
        # Line by line, so that a stray quotation mark in a comment cannot swallow the rows after it.
        with io.TextIOWrapper(pa.BufferReader(self.content), "utf-8", "replace", "\n") as lines:
            for line, text in enumerate(lines, 1):
                yield self._row(line, text)

    def _row(self, line: int, text: str) -> Row:
        try:
            cells = next(csv.reader([text.rstrip("\r\n")], delimiter=self.separator, skipinitialspace=True))
        except csv.Error as error:
            raise self.error(line, "it is far too long, or holds a stray line end.") from error
        return line, [cell.strip() for cell in cells]

    def table(self, first: int, width: int, positions: dict[str, int]) -> Table:
        body = self.content[sum(len(line) + 1 for line in bytes(self.content[:HEAD_BYTES]).split(b"\n", first)[:-1]) :]
        ragged: list[Row] = []

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged.append(self._row(first + row.number, row.text))
            return "skip"

        def read(text: memoryview | bytes, *, clean: bool) -> pa.Table:
            types = {
                str(position): pa.float64() if clean and meaning not in TEXT_MEANINGS else pa.string()
                for meaning, position in positions.items()
            }
            if "time_of_day" in positions:
                # Few different dates and times of day fill millions of rows.
                types |= {str(positions[meaning]): _FEW_TEXTS for meaning in ("stamp", "time_of_day")}
            return arrow_csv.read_csv(
                pa.BufferReader(text),
                # Only a single thread can tell the number of a line.
                arrow_csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=clean, block_size=1 << 22),
                arrow_csv.ParseOptions(
                    delimiter=self.separator, ignore_empty_lines=False, invalid_row_handler=None if clean else set_aside
                ),
                arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[""]),
            )

        try:
            cells = read(body, clean=True)
        except pa.ArrowInvalid:
            try:  # Some row is ragged, or some number is not plain. Read them as text, and look closer.
                cells = read(str(body, "utf-8", "replace").encode(), clean=False)
            except pa.ArrowInvalid as error:
                raise self._open_quote() from error
        if first + cells.num_rows + len(ragged) != self.line_count:
            raise self._open_quote()
        lines = np.arange(first + 1, self.line_count + 1)
        if ragged:
            lines = np.delete(lines, [line - first - 1 for line, _ in ragged])
        return Table(self, {meaning: cells[str(position)] for meaning, position in positions.items()}, lines, ragged)

    def _open_quote(self) -> TradesimError:
        for line, text in enumerate(bytes(self.content).split(b"\n"), 1):
            if text.count(b'"') % 2:
                return self.error(line, "a quotation mark is not closed on its line.")
        return TradesimError(f"{self.name} cannot be split into rows: a line is far too long, or ends too soon.")


def text_grid(name: str, content: memoryview) -> TextGrid:
    """Return the grid of UTF-8 text."""
    if bytes(content[:3]) == codecs.BOM_UTF8:
        content = content[3:]
    if re.search(rb"\r[^\n]", content[:HEAD_BYTES]):
        content = memoryview(re.sub(rb"\r\r?\n|\r", b"\n", content))
    head = bytes(content[:HEAD_BYTES]).split(b"\n", 120)[:120]
    separator = _separator(head)
    if separator == " ":
        content = memoryview(re.sub(rb"(?m)^ +(?=\S)|(?<=\S) +(?=[\r\n]|\Z)|(?<= ) +", b"", content))
    # In pieces that stay in the processor's cache.
    pieces = (np.asarray(content[start : start + HEAD_BYTES]) for start in range(0, len(content), HEAD_BYTES))
    line_count = sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces) + (bytes(content[-1:]) != b"\n")
    check_limits(name, rows=line_count)
    return TextGrid(name, separator=separator, content=content, line_count=line_count)


def _separator(lines: list[bytes]) -> str:
    """Return the first separator that parts the lines which hold most of the digits. Titles hold few."""
    digits = np.array([len(re.findall(rb"\d", line[:1_000])) for line in lines])
    unquoted = [re.sub(rb'"[^"]*"', b"", line) for line in lines]
    for least in (3, 1):
        for separator in "\t;|, ":
            if 2 * digits[[line.count(separator.encode()) >= least for line in unquoted]].sum() > digits.sum():
                return separator
    return max(",;\t", key=lambda separator: lines[0].count(separator.encode()))
