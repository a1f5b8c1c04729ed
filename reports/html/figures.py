"""The figures that deals alone determine, on a test's page or on a deal list's own."""

import numpy as np

from tradesim.reports import wording
from tradesim.reports.html.curves import Curve, curves_widget
from tradesim.reports.html.page import Document, Section, Tile
from tradesim.reports.ledger import DealList
from tradesim.reports.metrics import Metrics
from tradesim.reports.wording import number, percent
from tradesim.text import counted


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
    return Section("All figures", caption, figures=[*money, *trades, *wording.detail_rows(m)])


def deal_list_page(listed: DealList) -> Document:
    m, deals = listed.metrics, listed.deals
    fall = drawdown_tile("Balance drawdown", m.balance_dd_relative_pct, m.balance_dd_relative, m.balance_dd_maximal)
    time, balance = np.append(deals.deposit_time, deals.time), np.append(deals.deposit, deals.balance)
    sections = [
        Section(listed.curve_name, widget=curves_widget([Curve("Balance", time, balance, "blue", "steps")])),
        Section("Costs and notes", sentences=listed.context),
        figures_section(m),
    ]
    return Document(listed.source, [listed.description], (), [profit_tile(m), fall, *trade_tiles(m)], sections)
