"""Bar files as traders have them. One reader, driven by what columns mean and how dates are spelled."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tradesim.base.errors import TradesimError
from tradesim.base.text import counted
from tradesim.data.bars import DAY, Bars, Source
from tradesim.data.reading.layout import Layout, find_layout
from tradesim.data.reading.ordering import put_in_order
from tradesim.data.reading.prices import adjust_prices, check_prices, drop_filler
from tradesim.data.reading.rows import Rows, barred_stretches, check_cells, list_bad_rows, read_values, take_extra
from tradesim.data.reading.sources import read_grid
from tradesim.data.reading.spreads import read_spread
from tradesim.data.reading.stamps import read_stamps
from tradesim.data.reading.symbols import named_symbol, stated_symbol
from tradesim.data.repairs.mending import mend_bars
from tradesim.data.repairs.remarks import find_remarks
from tradesim.data.timeframes import find_timeframe, parse_timeframe, resample
from tradesim.data.zones import UTC_ZONE, Zone, parse_zone

__all__ = ["read_bars"]


def read_bars(
    source: Source,
    *,
    timezone: str | None = None,
    timeframe: str | None = None,
    date_order: str | None = None,
    column_order: str | Sequence[str] | None = None,
    as_filed: bool = False,
    columns: Sequence[str] = (),
) -> Bars:
    """Return checked bid bars from a file or a DataFrame. What cannot be read for certain raises ``TradesimError``.

    The arguments are those of ``load_market``. ``as_filed`` gives bars to look at, not to trade on: repairs of prices
    are listed but not made, and too many bad rows refuse the whole file, where otherwise they bar their stretch.
    """
    zone = None if timezone is None else parse_zone(timezone)
    seconds = None if timeframe is None else parse_timeframe(timeframe)
    date_order = date_order and date_order.lower()
    if date_order not in (None, "dmy", "mdy"):
        raise TradesimError(f"Unknown date order {date_order!r}. Give dmy (31/01/2024) or mdy (01/31/2024).")
    names = column_order.split(",") if isinstance(column_order, str) else column_order or ()
    layout = find_layout(read_grid(source), [name.strip() for name in names], columns, date_order)
    filed, bars = _read(layout, zone, date_order, refuse=as_filed)

    def at_timeframe(own: Bars) -> Bars:
        if seconds is None:
            return own
        longer = resample(own, seconds, least_spread=not {"ask_open", "ask_close"} & layout.titles.keys())
        if own.extra and longer is not own:
            # With each row's number for a close, the longer bars' closes are their last rows.
            last_rows = resample(replace(own, close=np.arange(len(own), dtype=np.float64)), seconds).close
            return replace(longer, extra=own.extra_at(last_rows.astype(np.int64)))
        return longer

    mended = mend_bars(bars)
    traded = at_timeframe(mended)
    shown = at_timeframe(filed) if as_filed and mended is not filed else traded
    return replace(shown, remarks=find_remarks(traded, mended))


def _read(layout: Layout, zone: Zone | None, date_order: str | None, *, refuse: bool) -> tuple[Bars, Bars]:
    """Return the file's own bars: as filed, and adjusted for splits and dividends."""
    table = layout.table
    values, is_bar = read_values(table, layout.titles)
    extra, symbol = take_extra(table, values, is_bar), stated_symbol(layout, is_bar)
    stamps = read_stamps(table, is_bar, date_order)
    utc_time = None if stamps.offset is None else stamps.wall_time - stamps.offset
    rows = Rows(table, np.arange(len(is_bar)), values, stamps.wall_time, utc_time, layout.choices)
    check_cells(rows, is_bar, stamps.unread)
    titles = layout.titles.get("stamp", "") + layout.titles.get("time_of_day", "")
    if stamps.zone is None and re.search(r"(?i)(utc|gmt)(?! ?[+-])", titles):
        stamps = stamps._replace(zone=UTC_ZONE)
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
    symbol = symbol or named_symbol(table.grid.name, seconds)
    spread, digits = read_spread(rows, layout, symbol)
    adjusted = adjust_prices(rows)
    filed = Bars(
        rows.time,
        *rows.prices(),
        rows.values["volume"],
        seconds,
        spread=spread,
        digits=digits,
        utc_time=rows.utc_time,
        source=table.grid.name,
        symbol=symbol,
        repairs=(*rows.repairs, *list_bad_rows(rows)),
        remarks=tuple(barred_stretches(rows, seconds, refuse=refuse)),
        timezone=zone.name if zone else None,
        extra={title: column[rows.index] for title, column in extra.items()},
        # Only MetaTrader counts ticks, or writes 2024.01.31.
        from_broker="tick_volume" in table.columns
        or bool(re.match(r"\d{4}\.\d\d\.", table.cell("stamp", rows.index[0]))),
    )
    if adjusted is None:
        return filed, filed
    open_, high, low, close = (price * adjusted for price in rows.prices())
    return filed, replace(filed, open=open_, high=high, low=low, close=close, digits=None)


def _timeframe(rows: Rows) -> int:
    name = rows.table.grid.name
    if len(rows) < 2:
        raise TradesimError(f"{name} holds {counted(len(rows), 'bar')}. At least two are needed.")
    if (seconds := find_timeframe(rows.time)) is None:
        raise TradesimError(
            f"The rows of {name} are not evenly spaced in time, as with ticks, range bars or Renko bars. "
            "Export bars of a fixed length, such as M1 or H1."
        )
    return seconds
