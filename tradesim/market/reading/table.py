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
    first_line: int = 1
    skipped_lines: tuple[int, ...] = ()
    """Lines of words among the bars that are not rows of the table."""
    row_noun: str = "line"
    separator: str = ""
    written_decimals: int | None = None
    """Decimal places of the first prices, if all are written with the same number."""
    symbol: str | None = None
    """A symbol named in the header."""

    def place(self, row: int) -> str:
        line = self.first_line + row
        for skipped in self.skipped_lines:
            line += skipped <= line
        return f"{self.row_noun} {line}"

    def error(self, row: int, cause: str) -> TradesimError:
        return TradesimError(f"{self.name}, {self.place(row)}: {cause}")

    def cell(self, meaning: str, row: int) -> str:
        value = self.columns[meaning].slice(int(row), 1)
        if pa.types.is_timestamp(value.type):
            return "" if value.null_count else f"{value.cast(pa.int64())[0].as_py()} {value.type.unit} after 1970"
        return shortened((value.cast(pa.string())[0].as_py() or "").strip())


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


def distinct(column: Column, wanted: Flags) -> tuple[list[str], Ints]:
    """A column's different texts in order of appearance, and which each row has. Blank if in no wanted row."""
    if not pa.types.is_dictionary(column.type):
        column = pc.dictionary_encode(column.cast(pa.string()), null_encoding="encode")
    encoded = column.unify_dictionaries()
    texts = [(text or "").strip() for text in encoded.chunk(0).dictionary.to_pylist()]
    codes = to_numpy(pa.chunked_array([chunk.indices for chunk in encoded.chunks]), np.int32, 0)
    if not wanted.all():
        uses = np.bincount(codes[wanted], minlength=len(texts))
        texts = [text if count else "" for text, count in zip(texts, uses, strict=True)]
    return texts, codes
