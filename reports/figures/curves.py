"""Figures of a balance or equity curve. Every curve starts with the deposit."""

import math

import numpy as np

from tradesim.account.run import Drawdown
from tradesim.base.arrays import Floats, Ints
from tradesim.data.bars import DAY, HOUR, WEEK

YEAR = 365.25 * DAY
MONEY_DECIMALS = 8
"""Sums are rounded here, so that float dust neither turns a zero into a loss nor breaks a tie."""
SMALLEST_DEVIATION = 1e-14
"""Returns that vary less than this differ by rounding alone."""


def drawdown(curve: Floats) -> Drawdown:
    """Return MetaTrader's three drawdowns. Peaks are never below the deposit, so a curve under zero gives over 100%."""
    peak = np.maximum.accumulate(curve)
    fall = np.round(peak - curve, MONEY_DECIMALS)
    fall_pct = 100 * fall / peak
    deepest, steepest = int(fall.argmax()), int(fall_pct.argmax())
    return Drawdown(
        absolute=round(float(curve[0] - curve.min()), MONEY_DECIMALS),
        maximal=float(fall[deepest]),
        maximal_pct=float(fall_pct[deepest]),
        relative_pct=float(fall_pct[steepest]),
        relative=float(fall[steepest]),
    )


def holding_period_returns(curve: Floats) -> tuple[float, float] | tuple[None, None]:
    """Return the arithmetic and geometric mean of each point over the one before: AHPR and GHPR."""
    if len(curve) < 2 or curve.min() <= 0:
        return None, None
    return float(np.mean(curve[1:] / curve[:-1])), float((curve[-1] / curve[0]) ** (1 / (len(curve) - 1)))


def correlation(first: Floats, second: Floats) -> float | None:
    """Return Pearson's correlation. Undefined for a constant, and for two points, which always lie on a line."""
    if len(first) < 3 or not (np.ptp(first) > 0 and np.ptp(second) > 0):
        return None
    return float(np.corrcoef(first, second)[0, 1])


def regression(curve: Floats) -> tuple[float | None, float | None]:
    """Return the curve's correlation with its index, and its standard error about the least-squares line."""
    if len(curve) < 3:
        return None, None
    index = np.arange(len(curve), dtype=np.float64) - (len(curve) - 1) / 2
    centred = curve - curve.mean()
    residual = centred - index * np.sum(index * centred) / np.sum(index**2)
    return correlation(index, curve), math.sqrt(np.sum(residual**2) / (len(curve) - 2))


def sharpe_and_sortino(curve: Floats, periods_per_year: float) -> tuple[float | None, float | None]:
    """Return the Sharpe and Sortino ratios, annualised, with no risk-free rate.

    Log returns keep the sign of the profit. Simple ones would give +100% then -60% a positive ratio.
    """
    if len(curve) < 3 or curve.min() <= 0:
        return None, None
    returns = np.diff(np.log(curve))
    scaled_mean = float(returns.mean()) * math.sqrt(periods_per_year)
    deviation = float(returns.std(ddof=1))
    downside = math.sqrt(np.mean(np.minimum(returns, 0) ** 2))
    return (
        scaled_mean / deviation if deviation > SMALLEST_DEVIATION else None,
        scaled_mean / downside if downside > SMALLEST_DEVIATION else None,
    )


def bars_per_year(time: Ints, timeframe_seconds: int) -> float:
    """Return how many such bars a year holds, judged by their own stamps, so that sessions and holidays count."""
    if timeframe_seconds > 4 * WEEK:
        return 12 / round(timeframe_seconds / (30 * DAY))
    if timeframe_seconds >= WEEK:
        return YEAR / timeframe_seconds
    whole_weeks = int(time[-1] + timeframe_seconds - time[0]) // WEEK
    if whole_weeks == 0:
        return _bars_per_week_of_a_short_span(time, timeframe_seconds) * YEAR / WEEK
    per_week = np.bincount((time - time[0]) // WEEK)[:whole_weeks]
    # A week without a bar is a hole in the file, and says nothing about the market.
    return float(per_week[per_week > 0].mean()) * YEAR / WEEK


def _bars_per_week_of_a_short_span(time: Ints, timeframe_seconds: int) -> float:
    """Return the fullest day, five times; seven if the market trades when forex is shut on any clock."""
    if timeframe_seconds >= DAY or time[-1] - time[0] < DAY:
        per_day = DAY / timeframe_seconds
    else:
        per_day = float(np.max(np.searchsorted(time, time + DAY) - np.arange(len(time))))
    since_saturday = (time - 2 * DAY) % WEEK  # 1970 began on a Thursday
    if timeframe_seconds >= DAY:
        weekend = since_saturday < DAY
    else:
        weekend = (since_saturday >= 12 * HOUR) & (since_saturday < DAY + 12 * HOUR)
    return per_day * (7 if weekend.any() else 5)
