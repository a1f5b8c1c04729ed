"""A test's trades and months as columns, for tables and DataFrames."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tradesim.account.run import Deals, Run
from tradesim.base.arrays import Floats, Ints
from tradesim.reports.figures.curves import MONEY_DECIMALS

Columns = dict[str, NDArray[Any]]


def as_dates(time: Ints) -> NDArray[np.datetime64]:
    return time.astype("datetime64[s]")


def deal_columns(deals: Deals) -> Columns:
    """Return the columns of ``deals.csv``, without the deposit's row."""
    columns: Columns = {
        "time": as_dates(deals.time),
        "symbol": deals.symbol,
        "type": np.where(deals.is_buy, "buy", "sell"),
        "direction": np.where(deals.is_entry, "in", "out"),
        "volume": deals.lots,
        **{name: getattr(deals, name) for name in ("price", "commission", "swap", "profit", "balance")},
    }
    if deals.details:
        columns |= {name: getattr(deals.details, name) for name in ("ticket", "stop", "target", "reason")}
    return columns


def trade_columns(deals: Deals) -> Columns:
    """Return a row for each exit, with its entry. It bears its share of the entry's commission, so the rows add up."""
    details = deals.details
    if details is None:
        raise ValueError("Trades need tickets.")
    exits = np.flatnonzero(~deals.is_entry)
    entries = _entry_rows(deals, details.ticket)[exits]
    commission = deals.commission[exits] + deals.commission[entries] * deals.lots[exits] / deals.lots[entries]
    return {
        "ticket": details.ticket[exits],
        **({"symbol": deals.symbol[exits]} if (deals.symbol != deals.symbol[:1]).any() else {}),
        "side": np.where(deals.is_buy[entries], "long", "short"),
        "lots": deals.lots[exits],
        "entry_time": as_dates(deals.time[entries]),
        "entry_price": deals.price[entries],
        "exit_time": as_dates(deals.time[exits]),
        "exit_price": deals.price[exits],
        "reason": details.reason[exits],
        "first_stop": details.stop[entries],
        "stop": details.stop[exits],
        "first_target": details.target[entries],
        "target": details.target[exits],
        "commission": commission.round(MONEY_DECIMALS),
        "swap": deals.swap[exits],
        "net_profit": (deals.profit[exits] + deals.swap[exits] + commission).round(MONEY_DECIMALS),
        "mfe": details.best_profit[exits],
        "mae": details.worst_profit[exits],
    }


def _entry_rows(deals: Deals, tickets: Ints) -> Ints:
    """Return the latest entry of each deal's ticket. Tests that were stitched together may repeat a number."""
    order = np.argsort(tickets, kind="stable")
    rows = np.empty(len(order), np.int64)
    rows[order] = order[np.maximum.accumulate(np.where(deals.is_entry[order], np.arange(len(order)), 0))]
    return rows


def period_returns_pct(run: Run, unit: str) -> dict[str, float | None]:
    """Return equity's change over each month (``M``) or year (``Y``). Undefined from an equity of zero or less."""
    periods = run.time.astype("datetime64[s]").astype(f"datetime64[{unit}]")
    last_bars = np.flatnonzero(np.append(periods[1:] != periods[:-1], True))
    ends: Floats = np.append(run.deals.deposit, run.equity[last_bars])
    return {
        str(period): 100 * (after - before) / before if before > 0 else None
        for period, before, after in zip(periods[last_bars], ends[:-1].tolist(), ends[1:].tolist(), strict=True)
    }
