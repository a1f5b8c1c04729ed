"""The repairs that work on whole bars: filler, daily bars among shorter ones, and bad ticks."""

from dataclasses import replace

import numpy as np

from tradesim.base.arrays import Flags, Ints
from tradesim.base.text import counted
from tradesim.data.bars import Bars, Remark, format_time
from tradesim.data.repairs.daily_bars import mend_daily_bars
from tradesim.data.repairs.filler import find_filler
from tradesim.data.repairs.grain import moves_like_a_market
from tradesim.data.repairs.spikes import find_spikes
from tradesim.data.repairs.stretches import clusters, dated_remark
from tradesim.data.timeframes import find_timeframe


def mend_bars(bars: Bars) -> Bars:
    """Return a file's own bars as they can be traded, with a remark on each repair. Clean bars come back as given."""
    if not moves_like_a_market(bars):
        return mend_daily_bars(bars)
    # A daily bar among shorter ones would pass for a bad tick, and filler hides how far the market usually moves.
    return _without_bad_ticks(mend_daily_bars(_without_filler(bars)))


def _without_filler(bars: Bars) -> Bars:
    filler = find_filler(bars)
    real = np.flatnonzero(~filler)
    if not filler.any():
        return bars
    remarks = [
        _repair(bars, cluster, f"tests leave out {counted(len(cluster), 'filler bar')}, interpolated, flat or copied.")
        for cluster in clusters(bars, np.flatnonzero(filler))
    ]
    # Bars that were stretched to a finer timeframe are the longer ones again.
    seconds = find_timeframe(bars.time[real]) or bars.timeframe_seconds
    return replace(bars.take(real), timeframe_seconds=seconds, remarks=(*bars.remarks, *remarks))


def _without_bad_ticks(bars: Bars) -> Bars:
    """Return the bars with each bad wick cut back to the body, and without those that open or close on a bad tick."""
    spikes = find_spikes(bars)
    if not spikes.is_bad_tick.any():
        return bars
    mended = bars.take(np.arange(len(bars)))
    spoiled: Flags = np.zeros(len(bars), bool)
    left_out, prices = spoiled.copy(), {}
    for start, stop, price, level, _ in zip(*(column[spikes.is_bad_tick] for column in spikes), strict=True):
        prices[start] = f"{price:.10g} at {format_time(bars.time[start])}, where the market stood at {level:.10g}"
        open_, close, far = bars.open[start:stop], bars.close[start:stop], abs(price - level) / 3
        top, bottom = np.maximum(open_, close), np.minimum(open_, close)
        too_high, too_low = bars.high[start:stop] > level + far, bars.low[start:stop] < level - far
        mended.high[start:stop][too_high], mended.low[start:stop][too_low] = top[too_high], bottom[too_low]
        spoiled[start:stop] |= too_high | too_low
        left_out[start:stop] |= (top > level + far) | (bottom < level - far)

    remarks = []
    for cluster in clusters(bars, np.flatnonzero(spoiled)):
        named = [prices[index] for index in cluster.tolist() if index in prices]
        text = f"no order fills on {counted(len(named), 'bad tick')}{', such as' if named[1:] else ':'} {named[0]}."
        remarks.append(_repair(bars, cluster, text))
    cut = spoiled & ~left_out
    unknown = dict(zip(bars.time[cut].tolist(), bars.close[cut].tolist(), strict=True))
    return replace(
        mended.take(np.flatnonzero(~left_out)),
        remarks=(*bars.remarks, *remarks),
        unknown_ranges={**bars.unknown_ranges, **unknown},
    )


def _repair(bars: Bars, cluster: Ints, text: str) -> Remark:
    """Return a remark that reaches to the next bar, since the last of ``cluster`` may be gone and touch no span."""
    last_time = int(bars.time[min(cluster[-1] + 1, len(bars) - 1)])
    return replace(dated_remark(bars, cluster[0], cluster[-1], text), last_time=last_time, repaired=True)
