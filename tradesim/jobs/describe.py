"""Looking into files: a deal list, or bars."""

from collections.abc import Sequence

from tradesim.data.bars import Source
from tradesim.data.clock import read_clock
from tradesim.market.loading import load_bars
from tradesim.reports.bars import BarSummary
from tradesim.reports.deal_list import read_deal_list
from tradesim.reports.deals import DealReport


def read_deals(file: Source, *, deposit: float | None = None, date_order: str | None = None) -> DealReport:
    """Return the figures of MetaTrader's report of a test or an account, or of a list of deals."""
    return DealReport(read_deal_list(file, deposit=deposit, date_order=date_order))


def describe_bars(
    data: Source,
    *,
    timezone: str | None = None,
    timeframe: str | None = None,
    date_order: str | None = None,
    column_order: str | Sequence[str] | None = None,
) -> BarSummary:
    """Return what a file or a DataFrame of bars holds, with any gaps and repairs."""
    bars = load_bars(
        data, timezone=timezone, timeframe=timeframe, date_order=date_order, column_order=column_order, as_filed=True
    )
    return BarSummary(bars, read_clock(bars))
