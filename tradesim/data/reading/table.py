"""Tables of any kind of file: first as rows of cells, then as the columns that matter, by meaning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tradesim.base.arrays import Flags, Ints
from tradesim.base.errors import TradesimError

MAX_ROWS = 30_000_000
MAX_BYTES = 4 * 1024**3
MAX_COLUMNS = 1_000
DATE_PARTS, TIME_PARTS = ("year", "month", "day"), ("hour", "minute", "second")
TEXT_MEANINGS = ("stamp", "time_of_day", "symbol", *DATE_PARTS, *TIME_PARTS)

type Column = Any
"""A pyarrow chunked array."""
type Row = tuple[int, list[str]]
"""A line's number, and its cells."""


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells of a web page or a spreadsheet. Text and typed tables extend it to read whole columns at once."""

    name: str
    listed: Sequence[Row] = ()
    row_noun: str = "line"
    separator: str = ""

    def rows(self) -> Iterator[Row]:
        return iter(self.listed)

    def table(self, first: int, width: int, positions: dict[str, int]) -> Table:
        """Return the columns at these positions, from the row at index ``first`` on."""
        return self.table_of(self.listed[first:], positions)

    def table_of(self, rows: Sequence[Row], positions: dict[str, int]) -> Table:
        columns = {
            meaning: text_column([cells[position] if position < len(cells) else "" for _, cells in rows])
            for meaning, position in positions.items()
        }
        return Table(self, columns, np.array([line for line, _ in rows]))

    def error(self, line: int, cause: str) -> TradesimError:
        return TradesimError(f"{self.name}, {self.row_noun} {line}: {cause}")


@dataclass(frozen=True, eq=False)
class Table:
    grid: Grid
    columns: dict[str, Column]
    """By meaning: ``stamp``, ``time_of_day``, ``open``, ``profit`` and so on."""
    lines: Ints
    """Each row's number in the file."""
    ragged: Sequence[Row] = ()
    """Lines among the rows that have another number of fields."""
    notes: Sequence[str] = ()

    def error(self, row: int | np.integer, cause: str) -> TradesimError:
        return self.grid.error(self.lines[row], cause)

    def cell(self, meaning: str, row: int | np.integer) -> str:
        return shortened(cell_texts(self.columns[meaning].slice(int(row), 1))[0])


def check_limits(name: str, *, rows: int = 0, columns: int = 0, size: int = 0, most_bytes: int | None = None) -> None:
    advice, most_bytes = "Export a shorter span.", most_bytes or MAX_BYTES
    if size > most_bytes:
        raise TradesimError(f"{name} holds more than the limit of {most_bytes >> 20:,} MiB. {advice}")
    if rows > MAX_ROWS:
        raise TradesimError(f"{name} has {rows:,} rows, and the limit is {MAX_ROWS:,}. {advice}")
    if columns > MAX_COLUMNS:
        raise TradesimError(f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


def shortened(text: str, length: int = 40) -> str:
    return text if len(text) <= length else text[:length] + "..."


def cell_texts(column: Column) -> list[str]:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))
    return [(text or "").strip() for text in column.cast(pa.string()).to_pylist()]


# pyarrow's own array and to_numpy import pandas, which takes longer than reading most files. These use the buffers.


def text_column(cells: Sequence[str]) -> Column:
    encoded = [cell.encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    return pa.chunked_array([pa.StringArray.from_buffers(len(cells), *buffers)])


def to_numpy(column: Column, dtype: type[np.generic], missing: float) -> NDArray[Any]:
    """Return a copy of a column's values, with ``missing`` for a null."""
    chunks = column.cast(pa.from_numpy_dtype(dtype), safe=False).chunks
    size = np.dtype(dtype).itemsize
    parts = [
        np.frombuffer(chunk.buffers()[1], dtype, len(chunk), chunk.offset * size) for chunk in chunks if len(chunk)
    ]
    values = np.concatenate([np.empty(0, dtype), *parts])
    if column.null_count:
        values[to_numpy(column.is_null(), np.uint8, 0) > 0] = missing
    return values


def matching(column: Column, pattern: str) -> Flags:
    return to_numpy(pc.match_substring_regex(column.cast(pa.string()), pattern), np.uint8, 0).view(np.bool_)


def distinct(column: Column, wanted: Flags) -> tuple[list[str], Ints]:
    """Return a column's different texts in order of appearance, and which each row has. Blank if in no wanted row."""
    if not pa.types.is_dictionary(column.type):
        column = pc.dictionary_encode(column.cast(pa.string()), null_encoding="encode")
    encoded = column.unify_dictionaries()
    texts = cell_texts(encoded.chunk(0).dictionary)
    codes = to_numpy(pa.chunked_array([chunk.indices for chunk in encoded.chunks]), np.int32, 0)
    if not wanted.all():
        uses = np.bincount(codes[wanted], minlength=len(texts))
        texts = [text if count else "" for text, count in zip(texts, uses, strict=True)]
    return texts, codes
