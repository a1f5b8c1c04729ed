"""The figures that deals alone determine, in a test's report or in a deal list's own."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tradesim.base.text import counted, printable
from tradesim.reports import wording
from tradesim.reports.deal_list import DealList
from tradesim.reports.document import Document, Section, Tile
from tradesim.reports.figures.metrics import Metrics
from tradesim.reports.figures.trades import deal_columns
from tradesim.reports.files import FORMAT_VERSION, metrics_json
from tradesim.reports.report import Report, data_frame
from tradesim.reports.widgets import Curve, curves_widget
from tradesim.reports.wording import number, percent

if TYPE_CHECKING:
    import pandas


def profit_tile(m: Metrics) -> Tile:
    share = "" if m.return_pct is None else f"{percent(m.return_pct, signed=True)} on {number(m.initial_deposit)}"
    return Tile("Net profit", number(m.total_net_profit, signed=True), share, m.total_net_profit)


def drawdown_tile(name: str, steepest_pct: float | None, its_money: float | None, largest: float | None) -> Tile:
    """Return the steepest fall with its own money, or the largest in money where shares are undefined."""
    if steepest_pct is None:
        return Tile(name, number(largest), "in money")
    return Tile(name, percent(steepest_pct), f"a fall of {number(its_money)}")


def trade_tiles(m: Metrics) -> list[Tile]:
    won = f", {percent(m.profit_trades_pct)} won" if m.total_trades else ""
    return [
        Tile("Profit factor", number(m.profit_factor), f"recovery factor {number(m.recovery_factor)}"),
        Tile("Round trips", number(m.round_trips, 0), counted(m.total_trades, "trade") + won),
    ]


def figures_section(m: Metrics) -> Section:
    money, trades = wording.headline_rows(m)
    caption = "As MetaTrader 5's tester defines them, but for the Sharpe ratio. A dash is undefined."
    if not m.total_deals:
        return Section(
            "All figures", sentences={"": [f"No trades were made. The balance stayed at {number(m.initial_deposit)}."]}
        )
    return Section("All figures", caption, figures=[*money, *trades, *wording.detail_rows(m)])


@dataclass(frozen=True, eq=False)
class DealReport(Report):
    """The figures of a deal list."""

    listed: DealList

    @property
    def metrics(self) -> Metrics:
        return self.listed.metrics

    @property
    def deals(self) -> pandas.DataFrame:
        return data_frame(deal_columns(self.listed.deals))

    def to_dict(self) -> dict[str, Any]:
        listed = self.listed
        about = {"format_version": FORMAT_VERSION, "source": listed.source, "symbols": listed.symbols}
        return about | {"metrics": metrics_json(listed.metrics), "notes": list(listed.notes)}

    def document(self) -> Document:
        listed, m, deals = self.listed, self.metrics, self.listed.deals
        fall = drawdown_tile("Balance drawdown", m.balance_dd_relative_pct, m.balance_dd_relative, m.balance_dd_maximal)
        time, balance = np.append(deals.deposit_time, deals.time), np.append(deals.deposit, deals.balance)
        curve = Curve("Balance", time, balance, "blue", "steps")
        sections = [
            Section(listed.curve_name, widget=curves_widget([curve], main=curve)),
            figures_section(m),
            Section("Costs and notes", sentences=listed.context),
        ]
        tiles, (money, trades) = [profit_tile(m), fall, *trade_tiles(m)], wording.headline_rows(m)
        return Document(listed.source, [listed.description], (), tiles, sections, headline=money + trades)

    def __repr__(self) -> str:
        profit = wording.gain(self.metrics.total_net_profit, self.metrics.return_pct)
        return printable(f"<DealReport: {self.listed.description}, {profit}>")
