"""Tables whose columns already have types: Parquet files and DataFrames."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from tradesim.errors import TradesimError
from tradesim.market.reading import limits
from tradesim.market.reading.columns import SAMPLE_ROWS, named_columns, title_meaning
from tradesim.market.reading.extra_columns import extra_positions
from tradesim.market.reading.table import Column, Table

if TYPE_CHECKING:
    import pandas


def read_parquet(path: Path, extra: Sequence[str] = ()) -> Table:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            titles = file.schema_arrow.names
            limits.check_shape(path.name, rows=file.metadata.num_rows, columns=len(titles))
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            limits.check_bytes(path.name, sum(group.total_byte_size for group in groups))
            table = file.read()
        # pandas saves two levels of names as "('Close', 'AAPL')".
        levels = [tuple(title.strip("()'").split("', '")) for title in titles]
        return _table(path.name, levels, table.num_rows, table.column, extra)
    except (pa.ArrowException, UnicodeError) as error:
        raise TradesimError(f"Cannot read {path.name} as Parquet: it is damaged or cut short.") from error


def read_frame(frame: "pandas.DataFrame", extra: Sequence[str] = ()) -> Table:
    """The index counts as columns, since the times are usually there."""
    name = "the DataFrame"
    limits.check_shape(name, rows=len(frame), columns=frame.shape[1])
    indexes = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    labels = [index.name or "" for index in indexes] + list(frame.columns)

    def column(position: int) -> Column:
        values = indexes[position] if position < len(indexes) else frame.iloc[:, position - len(indexes)]
        typed = values if values.dtype.kind in "iufM" else values.astype(str)
        array = pa.array(typed, from_pandas=True)
        return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])

    levels = [tuple(map(str, label)) if isinstance(label, tuple) else (str(label),) for label in labels]
    try:
        return _table(name, levels, len(frame), column, extra)
    except (pa.ArrowException, UnicodeError) as error:
        raise TradesimError(f"Cannot read {name}: {error}") from error


def _table(
    name: str, levels: list[tuple[str, ...]], rows: int, column: Callable[[int], Column], extra: Sequence[str]
) -> Table:
    if not rows:
        raise TradesimError(f"{name} has no rows.")
    titles = [_title(parts) for parts in levels]
    columns = [_plain(column(position)) for position in range(len(titles))]
    sample = [list(row) for row in zip(*map(_first_cells, columns), strict=True)]
    positions = named_columns(name, titles, sample) | extra_positions(name, titles, extra)
    others = [part for part in levels[positions["close"]] if part not in titles[positions["close"]].split()]
    return Table(
        name,
        {meaning: columns[position] for meaning, position in positions.items()},
        {meaning: titles[position] for meaning, position in positions.items()},
        row_noun="row",
        symbol=others[0] if others and len(levels[positions["close"]]) > 1 else None,
    )


def _title(parts: tuple[str, ...]) -> str:
    """``Close`` of ("Close", "AAPL"), and ``bid close`` of ("bid", "close")."""
    candidates = (" ".join(parts), *parts)
    return next((candidate for candidate in candidates if title_meaning(candidate)), candidates[0])


def _plain(column: Column) -> Column:
    """A column of times, of doubles or of text."""
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_float64(kind) or pa.types.is_integer(kind):
        return column
    if pa.types.is_nested(kind):
        return pa.chunked_array([pa.nulls(len(column), pa.string())])
    # Through text, a single-precision 1.08867 stays 1.08867.
    return column.cast(pa.string())


def _first_cells(column: Column) -> list[str]:
    head = column.slice(0, SAMPLE_ROWS)
    if pa.types.is_timestamp(head.type):
        head = head.cast(pa.timestamp(head.type.unit))
    return [text or "" for text in head.cast(pa.string()).to_pylist()]
