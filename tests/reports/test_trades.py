from dataclasses import replace

import numpy as np
import pytest

from tradesim.reports.figures.trades import period_returns_pct, trade_columns


def test_each_exit_meets_its_entry_and_bears_its_share_of_the_commission(deals_of, trades_of):
    deals = deals_of(
        (0, "buy in", 1.0, 1.1000, 0, -4),
        (1, "buy in", 0.5, 1.1010, 0, -2),
        (2, "sell out", 0.25, 1.1020, 50, -1),
        (3, "sell out", 0.5, 1.1000, -50, -2),
        (4, "sell out", 0.75, 1.1040, 300, -3, -1.5),
        (5, "sell in", 1.0, 1.1050, 0, -4),  # Another test, stitched on, numbers its tickets afresh.
        (6, "buy out", 1.0, 1.1060, -100, -4),
        (7, "buy in", 1.0, 1.1060, 0, 0),
    )
    details = replace(trades_of(1, 1, 1, 1).details, ticket=np.array([1, 2, 1, 2, 1, 1, 1, 2]))
    trades = trade_columns(replace(deals, details=details))
    assert trades["entry_price"].tolist() == [1.1, 1.101, 1.1, 1.105]
    assert trades["side"].tolist() == ["long", "long", "long", "short"]
    assert trades["commission"].tolist() == [-2, -4, -6, -8]
    assert trades["net_profit"].tolist() == [48, -54, 292.5, -108]
    assert trades["net_profit"].sum() == deals.balance[-1] - deals.deposit


def test_months_compound_and_are_undefined_after_ruin(trades_of, run_of):
    days = ["2022-12-30", "2022-12-31T23", "2023-01-01", "2023-03-15", "2023-04-03"]
    time = np.array(days, "datetime64[s]").astype(np.int64)
    run = run_of(trades_of(), [9_000, 11_000, 8_800, -880, -440], time=time)
    months = {"2022-12": 10, "2023-01": -20, "2023-03": -110, "2023-04": None}
    assert period_returns_pct(run, "M") == pytest.approx(months)
    assert period_returns_pct(run, "Y") == pytest.approx({"2022": 10, "2023": -104})
