"""How much a bar file may hold. Twenty years of M1 bars are 7.5 million rows, or 10.5 million with weekends."""

from tradesim.errors import TradesimError

MAX_ROWS = 30_000_000
MAX_BYTES = 4 * 1024**3
MAX_COLUMNS = 1_000
FIRST_YEAR, LAST_YEAR = 1800, 2199


def check_bytes(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise TradesimError(
            f"{name} holds more than the limit of {MAX_BYTES / 1024**3:g} GiB. Export a shorter span or longer bars."
        )


def check_shape(name: str, *, rows: int = 0, columns: int = 0) -> None:
    if rows > MAX_ROWS:
        raise TradesimError(
            f"{name} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Export a shorter span or longer bars."
        )
    if columns > MAX_COLUMNS:
        raise TradesimError(f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
