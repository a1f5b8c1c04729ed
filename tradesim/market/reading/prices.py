"""Checks on whole bars: prices that contradict each other, and bars in which nothing traded."""

import numpy as np

from tradesim.market.bars import DAY, HOUR, week_start
from tradesim.market.reading.rows import Rows
from tradesim.text import counted

_SPIKE = 5
"""A price this many times above or below both its neighbours has lost a digit or gained one."""


def check_prices(rows: Rows, timeframe_seconds: int) -> None:
    """Stretch a range to an open or close just outside it. Anything worse is an error."""
    open_, high, low, close = rows.prices()
    if (upside_down := high < low).any():
        at = upside_down.argmax()
        raise rows.error(at, f"the high {high[at]:.10g} is below the low {low[at]:.10g}. Mend or delete that row.")

    outside = np.flatnonzero((open_ > high) | (close > high) | (open_ < low) | (close < low))
    # Vendors take the close from another feed than the range, which Yahoo's daily bars show often.
    rounding = (0.005 if timeframe_seconds >= DAY else 0.0005) * low[outside]
    allowed = np.clip(high[outside] - low[outside], rounding, 0.02 * low[outside])
    for name, price in (("open", open_[outside]), ("close", close[outside])):
        if (far := np.maximum(price - high[outside], low[outside] - price) > allowed).any():
            at = outside[far.argmax()]
            raise rows.error(
                at,
                f"the {name} {price[far.argmax()]:.10g} is far outside the bar's range of {low[at]:.10g} to "
                f"{high[at]:.10g}. Mend or delete that row.",
            )
    if len(outside):
        high[outside] = np.maximum(high[outside], np.maximum(open_[outside], close[outside]))
        low[outside] = np.minimum(low[outside], np.minimum(open_[outside], close[outside]))
        rows.repairs.append(f"widened the range of {counted(len(outside), 'bar')} to an open or close just outside it")
    if high.max() > _SPIKE * low.min():
        _refuse_spikes(rows)


def _refuse_spikes(rows: Rows) -> None:
    open_, high, low, close = rows.prices()
    before, after = np.r_[open_[0], close[:-1]], np.r_[open_[1:], close[-1]]
    too_high, too_low = high > _SPIKE * np.maximum(before, after), _SPIKE * low < np.minimum(before, after)
    if (spike := too_high | too_low).any():
        at = spike.argmax()
        raise rows.error(
            at,
            f"the price {(high if too_high[at] else low)[at]:.10g} is far from those around it, which are near "
            f"{before[at]:.10g}. Mend or delete that row.",
        )


def drop_filler(rows: Rows, timeframe_seconds: int) -> None:
    """Leave out the bars that vendors invent while the market is shut. Nobody could have traded at them."""
    if timeframe_seconds > DAY:
        return
    _, high, low, close = rows.prices()
    volume = rows.values["volume"]
    has_volume = bool(volume.any())
    flat = (high == low) & (volume == 0)
    if not has_volume:
        flat[1:] &= close[1:] == close[:-1]
    copies = np.flatnonzero(close[1:] == close[:-1]) + 1
    for values in rows.values.values():
        copies = copies[values[copies] == values[copies - 1]]
    idle = flat.copy()
    idle[copies[high[copies] != low[copies]]] = True
    if not idle.any():
        return

    time_of_week = rows.time - week_start(rows.time)
    weekend = (time_of_week < DAY) | (time_of_week >= 6 * DAY)
    if weekend.all() or idle[~weekend].mean() > 0.5:
        return  # This is how the file's bars are, not how it fills its weekends.
    filler = idle & weekend
    if has_volume:
        # On a file's own clock the weekend may start on Friday or end on Monday. An hour with no trade is a holiday.
        near_weekend = (time_of_week < DAY + 12 * HOUR) | (time_of_week >= 5 * DAY + 12 * HOUR)
        filler |= flat & (near_weekend | (timeframe_seconds >= HOUR))
    rows.drop(filler, "weekend or holiday filler bar")
