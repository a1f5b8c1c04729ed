"""Bar files as traders have them. One reader, driven by what columns mean and how dates are spelled."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tradesim.errors import TradesimError
from tradesim.market.bars import DAY, Bars
from tradesim.market.daily_bars import mend_daily_bars
from tradesim.market.reading.extra_columns import read_extra
from tradesim.market.reading.frames import read_frame
from tradesim.market.reading.ordering import put_in_order
from tradesim.market.reading.prices import check_prices, drop_filler
from tradesim.market.reading.rows import Rows, check_cells, read_values
from tradesim.market.reading.sources import read_file
from tradesim.market.reading.spreads import read_spread
from tradesim.market.reading.stamps import read_stamps
from tradesim.market.reading.symbols import guess_symbol
from tradesim.market.reading.table import Table
from tradesim.market.remarks import find_remarks
from tradesim.market.timeframes import find_timeframe, parse_timeframe, resample
from tradesim.market.zones import Zone, parse_zone
from tradesim.text import counted

if TYPE_CHECKING:
    import pandas

__all__ = ["read_bars"]


def read_bars(
    source: "str | os.PathLike[str] | pandas.DataFrame",
    *,
    timezone: str | None = None,
    timeframe: str | None = None,
    date_order: str | None = None,
    as_filed: bool = False,
    columns: Sequence[str] = (),
) -> Bars:
    """Checked bid bars from a CSV, zipped CSV or Parquet file, or from a DataFrame.

    ``timezone`` is the clock of stamps that carry none: ``Europe/Athens``, ``UTC+2``, or ``NY+7`` for the usual
    broker clock. ``timeframe``, such as ``H1``, builds longer bars from the file's. ``date_order`` is ``dmy`` or
    ``mdy``, for dates that could be either. Whatever cannot be read for certain raises ``TradesimError``.

    Daily bars that stand among shorter ones are mended. ``as_filed`` only says so: such bars are to look at, not to
    trade on.

    ``columns`` are the titles of further columns to carry. A longer bar gets the value of its last row.
    """
    zone = None if timezone is None else parse_zone(timezone)
    seconds = None if timeframe is None else parse_timeframe(timeframe)
    if date_order is not None and date_order.lower() not in ("dmy", "mdy"):
        raise TradesimError(f"Unknown date order {date_order!r}. Give dmy (31/01/2024) or mdy (01/31/2024).")
    bars, from_asks = _read(source, zone, date_order and date_order.lower(), columns)

    def at_timeframe(own: Bars) -> Bars:
        if seconds is None:
            return own
        longer = resample(own, seconds, least_spread=not from_asks)
        if own.extra and longer is not own:
            # With each row's number for a close, the longer bars' closes are their last rows.
            last_rows = resample(replace(own, close=np.arange(len(own), dtype=np.float64)), seconds).close
            return replace(longer, extra=own.extra_at(last_rows.astype(np.int64)))
        return longer

    mended = mend_daily_bars(bars)
    traded = at_timeframe(mended)
    return replace(at_timeframe(bars) if as_filed and mended is not bars else traded, remarks=find_remarks(traded))


def _table(source: "str | os.PathLike[str] | pandas.DataFrame", columns: Sequence[str]) -> Table:
    if isinstance(source, str | os.PathLike):
        return read_file(Path(source).expanduser(), columns)
    # Whoever has a DataFrame has imported pandas already.
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        return read_frame(source, columns)
    raise TradesimError(f"Bars are read from a path or a pandas DataFrame, not from {type(source).__name__}.")


def _read(
    source: "str | os.PathLike[str] | pandas.DataFrame",
    zone: Zone | None,
    date_order: str | None,
    columns: Sequence[str],
) -> tuple[Bars, bool]:
    """The file's own bars, and whether their spreads come from ask prices."""
    table = _table(source, columns)
    values, is_bar = read_values(table)
    stamps = read_stamps(table, is_bar, date_order)
    utc_time = None if stamps.offset is None else stamps.wall_time - stamps.offset
    rows = Rows(table, np.arange(len(is_bar)), values, stamps.wall_time, utc_time)
    if skipped := len(table.skipped_lines) + int(np.count_nonzero(~is_bar)):
        rows.keep(is_bar)
        rows.repairs.append(f"left out {counted(skipped, 'row')} that had no prices")
    symbol = guess_symbol(table, is_bar, from_name=isinstance(source, str | os.PathLike))
    check_cells(rows)
    if zone is not None and (stamps.zone is not None or utc_time is not None):
        rows.repairs.append(f"did not use the time zone {zone.name}, because the stamps carry their own")
        zone = None
    if zone is not None and not (rows.time % DAY).any():
        zone = None  # Dates alone name trading days, not moments.
    put_in_order(rows, stamps.zone or zone)
    seconds = _timeframe(rows)
    check_prices(rows, seconds)
    drop_filler(rows, seconds)
    if len(rows) < len(is_bar):
        seconds = _timeframe(rows)
    spread, digits = read_spread(rows, symbol)
    bars = Bars(
        rows.time,
        *rows.prices(),
        rows.values["volume"],
        seconds,
        spread=spread,
        digits=digits,
        utc_time=rows.utc_time,
        source=table.name,
        symbol=symbol,
        repairs=tuple(rows.repairs),
        timezone=zone.name if zone else None,
        extra=read_extra(table, rows.index),
    )
    return bars, "ask_open" in rows.values or "ask_close" in rows.values


def _timeframe(rows: Rows) -> int:
    if len(rows) < 2:
        raise TradesimError(f"{rows.table.name} holds {counted(len(rows), 'bar')}. At least two are needed.")
    seconds = find_timeframe(rows.time)
    if seconds is None:
        raise TradesimError(
            f"The rows of {rows.table.name} are not evenly spaced in time, as with ticks, range bars or Renko bars. "
            "Export bars of a fixed length, such as M1 or H1."
        )
    return seconds
