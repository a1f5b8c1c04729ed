"""Why nobody could have made a test's deals: flawed bars, or a profit that rests on doubtful prices."""

import numpy as np

from tradesim.account.run import Run
from tradesim.base.arrays import Floats
from tradesim.base.text import counted
from tradesim.data.bars import Bars, format_date, format_time
from tradesim.data.repairs.spikes import find_jumps, find_spikes
from tradesim.evidence.costs import money_per_point
from tradesim.evidence.fills import Fills
from tradesim.market.market import Market

MOST_DOUBTFUL_SHARE = 1 / 3
"""A profit rests on spikes, or on jumps, if they made more of it than this."""


def flaws_of(market: Market, span: range, run: Run, fills: Fills, whole_profit: float) -> tuple[str, ...]:
    """Return each cause as a clause for the verdict."""
    first_time, last_time = int(run.time[0]), int(run.time[-1])
    stretches: dict[str, tuple[int, int]] = {}
    for remark in market.bars.remarks_on(span):
        if remark.flaw:
            start, _ = stretches.get(remark.flaw, (max(remark.first_time, first_time), 0))
            stretches[remark.flaw] = start, min(remark.last_time, last_time)
    clauses = [
        f"nobody could have traded the bars from {format_date(start)} to {format_date(end)} ({flaw})"
        for flaw, (start, end) in stretches.items()
    ]
    if (most_money := MOST_DOUBTFUL_SHARE * whole_profit) > 0:
        clauses += _spikes(market, span, fills, most_money) + _jumps(market.bars, span, run, most_money)
    return tuple(clauses)


def _spikes(market: Market, span: range, fills: Fills, most_money: float) -> list[str]:
    """Return a clause if deals inside spikes gained more than ``most_money``. Reading leaves any that may be real."""
    bars, spikes = market.bars, find_spikes(market.bars)
    spike_of_bar = np.full(len(bars), -1)
    for index in np.argsort(np.abs(spikes.price - spikes.level)).tolist():  # Where they overlap, the largest counts.
        spike_of_bar[spikes.start[index] : spikes.stop[index]] = index
    spike_of_deal = spike_of_bar[span.start + fills.bar]
    deals = np.flatnonzero(spike_of_deal >= 0)
    if not len(deals):
        return []

    # Each deal in a spike is held against the same deal at the price before it.
    spike = spike_of_deal[deals]
    points = np.sign(fills.volume[deals]) * (market.symbol.points(spikes.level[spike]) - fills.bid[deals])
    gains = np.bincount(spike, points * money_per_point(market, span, fills)[deals]).astype(np.float64)
    if gains.sum() <= most_money:
        return []
    best = gains.argmax()
    named = f"{spikes.price[best]:.10g} at {format_time(bars.time[spikes.start[best]])}"
    return [_rests_on(gains, "spike that may be a bad tick", "spikes that may be bad ticks", named)]


def _jumps(bars: Bars, span: range, run: Run, most_money: float) -> list[str]:
    """Return a clause if the bars that open with a jump gained more than ``most_money``."""
    jumps = find_jumps(bars)
    jumps = jumps[(jumps > span.start) & (jumps < span.stop)]
    gains = run.equity[jumps - span.start] - run.equity[jumps - span.start - 1]
    if gains.sum() <= most_money:
        return []
    best = jumps[gains.argmax()]
    named = f"{bars.close[best - 1]:.10g} to {bars.open[best]:.10g} at {format_time(bars.time[best])}"
    return [
        _rests_on(gains, "jump that may be a split or a bad price", "jumps that may be splits or bad prices", named)
    ]


def _rests_on(gains: Floats, one: str, several: str, largest: str) -> str:
    count = int(np.count_nonzero(gains > 0))
    return f"the profit rests on {counted(count, one, several)} ({'such as ' if count > 1 else ''}{largest})"
