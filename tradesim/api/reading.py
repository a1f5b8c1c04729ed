"""Looking into files: a deal list, or bars."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rich.console import Console

from tradesim.api.reporting import DealReport, data_frame
from tradesim.market.bars import Bars
from tradesim.market.clock import Clock, read_clock
from tradesim.market.reading import read_bars
from tradesim.reports.bars import bars_json, show_bars
from tradesim.reports.deal_list import read_deal_list
from tradesim.reports.trades import as_dates
from tradesim.text import counted, printable

if TYPE_CHECKING:
    import pandas

    from tradesim.api.markets import Source


def read_deals(file: "Source", *, deposit: float | None = None, date_order: str | None = None) -> DealReport:
    """Return the figures of MetaTrader's report of a test or an account, or of a list of deals."""
    return DealReport(read_deal_list(file, deposit=deposit, date_order=date_order))


@dataclass(frozen=True, eq=False)
class BarSummary:
    """What was read from a file of bars."""

    bars: Bars
    clock: Clock

    @property
    def prices(self) -> "pandas.DataFrame":
        columns = {name: getattr(self.bars, name) for name in ("open", "high", "low", "close", "volume")}
        return data_frame({"time": as_dates(self.bars.time), **columns}).set_index("time")

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        return bars_json(self.bars, self.clock)

    def show(self) -> None:
        show_bars(self.bars, self.clock, Console(force_jupyter=False))

    def __repr__(self) -> str:
        return printable(f"<BarSummary: {counted(len(self.bars), f'{self.bars.timeframe} bar')} of {self.bars.source}>")


def describe_bars(
    data: "Source",
    *,
    timezone: str | None = None,
    timeframe: str | None = None,
    date_order: str | None = None,
    column_order: str | Sequence[str] | None = None,
) -> BarSummary:
    """What a file or a DataFrame of bars holds, with any gaps and repairs."""
    bars = read_bars(
        data, timezone=timezone, timeframe=timeframe, date_order=date_order, column_order=column_order, as_filed=True
    )
    return BarSummary(bars, read_clock(bars))
