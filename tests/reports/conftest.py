"""Builders of small deal lists, runs and backtests."""

import numpy as np
import pytest

from tradesim.account.run import Deals, Run, TicketDetails
from tradesim.evidence.backtest import Backtest
from tradesim.reports.figures.curves import drawdown

MONDAY = 1_704_067_200  # 2024-01-01
HOUR = 3_600


def _deals(*rows, deposit=10_000.0):
    """Rows of ``(hours after Monday, "buy in", lots, price, profit[, commission[, swap[, symbol]]])``."""
    defaults = (0.0, 0.0, "EURUSD")
    rows = [(*row, *defaults[len(row) - 5 :]) for row in rows]
    hours, lots, price, profit, commission, swap = (
        np.array([row[field] for row in rows], dtype=float) for field in (0, 2, 3, 4, 5, 6)
    )
    return Deals(
        deposit=deposit,
        deposit_time=MONDAY,
        time=MONDAY + np.rint(hours * HOUR).astype(np.int64),
        symbol=np.array([row[7] for row in rows], dtype=str),
        is_buy=np.array([row[1].startswith("buy") for row in rows], dtype=bool),
        is_entry=np.array([row[1].endswith("in") for row in rows], dtype=bool),
        lots=lots,
        price=price,
        commission=commission,
        swap=swap,
        profit=profit,
        balance=deposit + np.cumsum(profit + commission + swap),
    )


def _trades(*profits, deposit=10_000.0, commission=0.0, symbol="EURUSD"):
    """A long of one lot for each profit, held for an hour, with its ticket."""
    rows = []
    for index, profit in enumerate(profits):
        rows += [
            (2 * index, "buy in", 1, 1.1, 0, commission, 0, symbol),
            (2 * index + 1, "sell out", 1, round(1.1 + profit / 100_000, 7), profit, commission, 0, symbol),
        ]
    deals = _deals(*rows, deposit=deposit)
    details = TicketDetails(
        ticket=np.arange(len(deals)) // 2 + 1,
        stop=np.full(len(deals), 1.09),
        target=np.full(len(deals), np.nan),
        reason=np.full(len(deals), "order"),
        closes_ticket=~deals.is_entry,
        opened_time=np.repeat(deals.time[::2], 2),
        best_profit=np.maximum(deals.profit, 0) + 1,
        worst_profit=np.minimum(deals.profit, 0) - 1,
    )
    return Deals(**vars(deals) | {"details": details})


def _run(deals, equity=None, **changes):
    """An hourly run whose equity is the deals' balance unless it is given."""
    if equity is None:
        equity = deals.balance if len(deals) else [deals.deposit] * 3
    equity = np.array(equity, dtype=float)
    fields = {
        "deals": deals,
        "time": MONDAY + HOUR * np.arange(len(equity)),
        "balance": equity,
        "equity": equity,
        "lots": np.zeros(len(equity)),
        "timeframe_seconds": HOUR,
        "digits": 5,
        "equity_drawdown": drawdown(np.append(deals.deposit, equity)),
        "lowest_margin_level_pct": None,
        "ambiguous_bars": 0,
        "refused_orders": {},
        "spread_paid": 0.0,
    }
    return Run(**fields | changes)


def _backtest(run, **changes):
    fields = {
        "trader": "cross",
        "symbol": "EURUSD",
        "timeframe": "H1",
        "currency": "USD",
        "source": "bars.csv",
        "engine": "backtrader",
        "costs": {"spread_points": 10},
        "cost_lines": ("Spread of 10 points",),
    }
    return Backtest(run=run, **fields | changes)


@pytest.fixture(scope="session")
def deals_of():
    return _deals


@pytest.fixture(scope="session")
def trades_of():
    return _trades


@pytest.fixture(scope="session")
def run_of():
    return _run


@pytest.fixture(scope="session")
def backtest_of():
    return _backtest
