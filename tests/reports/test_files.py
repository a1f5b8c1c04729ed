import json

import numpy as np
import pytest

from tradesim import Result
from tradesim.base.errors import TradesimError
from tradesim.evidence.backtest import ModelUsed
from tradesim.reports.files import deals_csv, report_json


@pytest.mark.parametrize("profits", [(25,), ()], ids=["one winning trade", "no trade"])
def test_infinite_profit_factor_is_null_in_valid_json(trades_of, run_of, backtest_of, profits):
    report = report_json(backtest_of(run_of(trades_of(*profits), lowest_margin_level_pct=float("inf"))))
    metrics = json.loads(json.dumps(report, allow_nan=False))["metrics"]
    assert (metrics["profit_factor"], metrics["recovery_factor"], metrics["margin_level_pct"]) == (None,) * 3
    assert metrics["total_trades"] == len(profits)


def test_report_holds_the_context(trades_of, run_of, backtest_of):
    run = run_of(trades_of(30, -20, commission=-2), refused_orders={"margin": np.int64(2)}, spread_paid=20.0)
    backtest = backtest_of(
        run,
        in_sample=np.True_,
        model=ModelUsed("bac-1", 1_672_531_200, 1_704_153_600),
        parameters={"periods": (5, np.float32(0.5)), "limit": float("nan"), "kind": int},
    )
    report = json.loads(json.dumps(report_json(backtest), allow_nan=False))
    assert report["in_sample"] is True
    assert report["model"] == {
        "id": "bac-1",
        "trained_from": "2023-01-01 00:00:00",
        "trained_to": "2024-01-02 00:00:00",
    }
    assert report["parameters"] == {"periods": [5, 0.5], "limit": None, "kind": "<class 'int'>"}
    assert report["costs_paid"] == {"spread": 20, "commission": 8, "swap": 0}
    assert report["refused_orders"] == {"margin": 2}
    assert report["metrics"]["average_holding_time"] == "1:00:00"


def test_written_files(trades_of, run_of, backtest_of, tmp_path):
    backtest = backtest_of(run_of(trades_of(30, commission=-2)))
    Result(backtest).save(tmp_path / "new")
    assert (tmp_path / "new/deals.csv").read_text().splitlines() == [
        "time,deal,symbol,type,direction,volume,price,commission,swap,profit,balance,ticket,stop,target,reason",
        "2024.01.01 00:00:00,1,,balance,,,,0.00,0.00,10000.00,10000.00,,,,",
        "2024.01.01 00:00:00,2,EURUSD,buy,in,1.00,1.10000,-2.00,0.00,0.00,9998.00,1,1.09000,,order",
        "2024.01.01 01:00:00,3,EURUSD,sell,out,1.00,1.10030,-2.00,0.00,30.00,10026.00,1,1.09000,,order",
    ]
    assert (tmp_path / "new/equity.csv").read_text().splitlines() == [
        "time,balance,equity",
        "2024-01-01 00:00:00,9998.00,9998.00",
        "2024-01-01 01:00:00,10026.00,10026.00",
    ]
    assert json.loads((tmp_path / "new/report.json").read_text()) == report_json(backtest)


def test_small_volumes_and_fine_prices_keep_their_digits(deals_of):
    assert ",0.0001,1.234567," in deals_csv(deals_of((0, "buy in", 0.0001, 1.234567, 0)), digits=2)


@pytest.mark.parametrize("symbol", ["=1+1", "+A1", "-A1", "@A1", " =A1"])
def test_a_symbol_is_never_a_spreadsheet_formula(trades_of, symbol):
    assert f",'{symbol.strip()}," in deals_csv(trades_of(1, symbol=symbol), digits=5)


def test_a_file_in_place_of_the_folder_is_a_clear_error(trades_of, run_of, backtest_of, tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(TradesimError, match="Cannot write"):
        Result(backtest_of(run_of(trades_of(1)))).save(tmp_path / "out")
    assert (tmp_path / "out").read_text() == "mine"
