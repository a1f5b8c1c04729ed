"""The columns of a bar file that matter, before their cells are understood."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tradesim.arrays import Flags, Ints
from tradesim.errors import TradesimError

Column: TypeAlias = Any
"""A pyarrow chunked array."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: dict[str, Column]
    """By meaning: ``stamp``, ``time_of_day``, ``open``, ``ask_open``, ``tick_volume`` and so on."""
    titles: dict[str, str]
    """What the file calls each of them."""
    lines: Ints
    """Where each row is in the file, counted from 1."""
    row_noun: str = "line"
    separator: str = ""
    written_decimals: int | None = None
    """Decimal places of the first prices, if all are written with the same number."""
    symbol: str | None = None
    """A symbol named in the header."""
    text_rows: int = 0
    """Rows of words among the bars that are already left out."""

    def place(self, row: int) -> str:
        return f"{self.row_noun} {self.lines[row]}"

    def error(self, row: int, cause: str) -> TradesimError:
        return TradesimError(f"{self.name}, {self.place(row)}: {cause}")

    def cell(self, meaning: str, row: int) -> str:
        value = self.columns[meaning].slice(int(row), 1).cast(pa.string())[0].as_py()
        return shortened((value or "").strip())


def shortened(text: str, length: int = 40) -> str:
    return text if len(text) <= length else text[:length] + "..."


# pyarrow's own to_numpy imports pandas, which takes longer than reading most files. These read the buffers instead.


def to_numpy(column: Column, dtype: type[np.generic], missing: float) -> NDArray[Any]:
    """The values of a column whose cells are already of this type."""
    values = np.empty(len(column), dtype)
    start = 0
    for chunk in column.chunks:
        part = values[start : start + len(chunk)]
        if len(chunk):
            part[:] = np.frombuffer(chunk.buffers()[1], dtype, len(chunk), chunk.offset * values.itemsize)
        if chunk.null_count:
            part[to_flags(pa.chunked_array([chunk.is_null()]))] = missing
        start += len(chunk)
    return values


def to_flags(column: Column) -> Flags:
    return to_numpy(column.cast(pa.uint8()), np.uint8, 0).view(np.bool_)


def distinct(column: Column) -> tuple[list[str], Ints]:
    """The different texts of a column, trimmed, in order of appearance, and which of them each row has."""
    encoded = pc.dictionary_encode(column, null_encoding="encode").unify_dictionaries()
    texts = [(text or "").strip() for text in encoded.chunk(0).dictionary.to_pylist()]
    return texts, to_numpy(pa.chunked_array([chunk.indices for chunk in encoded.chunks]), np.int32, 0)
