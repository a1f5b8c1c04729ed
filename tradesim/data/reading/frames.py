"""Tables whose columns already have types: Parquet, Feather and DataFrames."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tradesim.base.errors import TradesimError
from tradesim.data.reading.table import Column, Grid, Row, Table, cell_texts, check_limits

FRAME_NAME = "the DataFrame"
_BATCH_ROWS = 128


@dataclass(frozen=True, eq=False, kw_only=True)
class TypedGrid(Grid):
    titles: list[str]
    columns: list[Column]

    def rows(self) -> Iterator[Row]:
        yield 0, self.titles
        for start in range(0, max(map(len, self.columns), default=0), _BATCH_ROWS):
            texts = (cell_texts(column.slice(start, _BATCH_ROWS)) for column in self.columns)
            yield from enumerate(map(list, zip(*texts, strict=True)), start + 1)

    def table(self, first: int, width: int, positions: dict[str, int]) -> Table:
        columns = {meaning: self.columns[position] for meaning, position in positions.items()}
        return Table(self, columns, np.arange(1, len(self.columns[0]) + 1))


def arrow_grid(path: Path, *, is_parquet: bool) -> Grid:
    from pyarrow import feather, parquet

    if is_parquet:
        stated = parquet.read_metadata(path)
        size = sum(stated.row_group(group).total_byte_size for group in range(stated.num_row_groups))
        check_limits(path.name, rows=stated.num_rows, columns=stated.num_columns, size=size)
    table = parquet.ParquetFile(path).read() if is_parquet else feather.read_table(path, memory_map=False)
    check_limits(path.name, rows=table.num_rows, columns=table.num_columns)
    # pandas saves two levels of names as "('Close', 'AAPL')".
    titles = [" ".join(title[2:-2].split("', '")) if title.startswith("('") else title for title in table.column_names]
    return TypedGrid(path.name, row_noun="row", titles=titles, columns=list(map(_plain, table.columns)))


def frame_grid(frame: object) -> Grid:
    """Return a DataFrame's grid. The index counts as columns, since the times are usually there."""
    import pandas

    if not isinstance(frame, pandas.DataFrame):
        raise TradesimError(f"Tables are read from a path or a pandas DataFrame, not from {type(frame).__name__}.")
    check_limits(FRAME_NAME, rows=len(frame), columns=frame.shape[1])
    named: list[tuple[Any, Any]] = [
        (label, frame.index.get_level_values(level)) for level, label in enumerate(frame.index.names)
    ]
    titles, columns = [], []
    try:
        for label, values in [*named, *frame.items()]:
            titles.append(" ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label or ""))
            array = pa.array(values if values.dtype.kind in "iufM" else values.astype(str), from_pandas=True)
            columns.append(_plain(array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])))
    except (pa.ArrowException, UnicodeError) as error:
        raise TradesimError(f"Cannot read {FRAME_NAME}: {error}") from error
    return TypedGrid(FRAME_NAME, row_noun="row", titles=titles, columns=columns)


def _plain(column: Column) -> Column:
    """Return a column of times, of doubles, of integers or of text."""
    if pa.types.is_timestamp(column.type) or pa.types.is_float64(column.type) or pa.types.is_integer(column.type):
        return column
    if pa.types.is_nested(column.type):
        return pa.chunked_array([pa.nulls(len(column), pa.string())])
    # Through text, a single-precision 1.08867 stays 1.08867.
    return column.cast(pa.string())
