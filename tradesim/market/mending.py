"""The repairs that work on whole bars, in the order that they need."""

from tradesim.market.bars import Bars
from tradesim.market.daily_bars import mend_daily_bars


def mend_bars(bars: Bars) -> Bars:
    """Return a file's own bars as they can be traded, with a remark on each repair. Clean bars come back as given."""
    return mend_daily_bars(bars)
