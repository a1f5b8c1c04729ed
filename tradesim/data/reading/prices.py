"""Checks on whole bars: prices that contradict each other, splits, and bars in which nothing traded."""

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.base.text import counted
from tradesim.data.bars import DAY, HOUR, week_start
from tradesim.data.reading.rows import Rows

_SPIKE = 5
"""A price this many times above or below both its neighbours has lost a digit or gained one."""


def check_prices(rows: Rows, timeframe_seconds: int) -> None:
    """Stretch a range to an open or close just outside it. Leave out a row with anything worse."""
    open_, high, low, close = rows.prices()
    rows.drop_bad(high < low, lambda at: f"the high {high[at]:.10g} is below the low {low[at]:.10g}")

    open_, high, low, close = rows.prices()
    outside = (open_ > high) | (close > high) | (open_ < low) | (close < low)
    if outside.any():
        top, bottom = np.maximum(open_, close), np.minimum(open_, close)
        # Vendors take the close from another feed than the range, which Yahoo's daily bars show often.
        rounding = (0.005 if timeframe_seconds >= DAY else 0.0005) * low
        far = np.maximum(top - high, low - bottom) > np.clip(high - low, rounding, 0.02 * low)
        rows.values |= {"high": np.maximum(high, top), "low": np.minimum(low, bottom)}
        rows.drop_bad(
            far,
            lambda at: (
                f"the open {open_[at]:.10g} or the close {close[at]:.10g} is far outside the bar's range of "
                f"{low[at]:.10g} to {high[at]:.10g}"
            ),
        )
        if widened := int(np.count_nonzero(outside & ~far)):
            rows.repairs.append(f"widened the range of {counted(widened, 'bar')} to an open or close just outside it")

    open_, high, low, close = rows.prices()
    if high.max() > _SPIKE * low.min():
        before, after = np.r_[open_[0], close[:-1]], np.r_[open_[1:], close[-1]]
        too_high, too_low = high > _SPIKE * np.maximum(before, after), _SPIKE * low < np.minimum(before, after)
        spike = np.where(too_high, high, low)
        rows.drop_bad(
            too_high | too_low,
            lambda at: f"the price {spike[at]:.10g} is far from those around it, which are near {before[at]:.10g}",
        )


def adjust_prices(rows: Rows) -> Floats | None:
    """Return each bar's factor for the later splits and dividends that ``Adj Close`` shows, if it shows any."""
    adjusted, close = rows.values.pop("adj_close", np.zeros(len(rows))), rows.values["close"]
    known = np.flatnonzero((adjusted > 0) & (adjusted < 1e15))
    if len(known) < 2:
        return None
    # A step must exceed the rounding of both columns, or the rounding would become moves that a rule could trade.
    # Yahoo's own arithmetic adds some millionths.
    noise = 5e-6 + _last_digit(adjusted[known]) / adjusted[known] + _last_digit(close[known]) / close[known]
    ratio = np.pad(np.log(adjusted[known]) - np.log(close[known]), 1, "edge")
    ratio = np.median([ratio[:-2], ratio[1:-1], ratio[2:]], axis=0)  # One wrong cell is no split.
    firsts = np.flatnonzero(np.r_[True, abs(np.diff(ratio)) > noise[1:] + noise[:-1]])
    if len(firsts) == 1:
        return None
    if len(firsts) > len(known) / 2 + 1:
        rows.repairs.append("did not use Adj Close: it changes too often to show splits and dividends")
        return None
    levels = np.add.reduceat(ratio, firsts) / np.diff(firsts, append=len(known))
    events = counted(len(firsts) - 1, "split or dividend", "splits or dividends")
    rows.repairs.append(f"Adj Close shows {events}, so tests run on adjusted prices")
    return np.repeat(np.exp(levels - levels[-1]), np.diff(np.r_[0, known[firsts[1:]], len(rows)]))


def _last_digit(prices: Floats) -> float:
    """Return how far rounding may have moved these prices. Round prices are taken to be in cents."""
    return next((0.5 / 10**places for places in range(2, 9) if (prices.round(places) == prices).all()), 0)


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
