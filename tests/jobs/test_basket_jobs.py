"""Baskets through the commands and the Python API."""

import json

import backtrader as bt
import pandas as pd
import pytest
from click.testing import CliRunner

import tradesim
from support.baskets import tables
from support.orders import cerebro_on
from support.strategies import MovingAverageCross
from tradesim.base.errors import TradesimError
from tradesim.commands import main


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bars").mkdir()
    for name, table in tables(900).items():
        table.rename_axis("time").to_csv(tmp_path / "bars" / f"{name}_H1.csv")
    return tmp_path / "bars"


def test_a_folder_and_its_files_give_one_report_by_symbol_that_opens_again(folder, tmp_path):
    files = [part for file in sorted(folder.iterdir()) for part in ("--data", file)]
    run("backtest", "--strategy", "ma-cross", "--data", folder, "--out", tmp_path / "a")
    run("backtest", "--strategy", "ma-cross", *files, "--out", tmp_path / "b")
    first, second = (json.loads((tmp_path / name / "report.json").read_text()) for name in "ab")
    assert (first["metrics"], first["symbols"]) == (second["metrics"], second["symbols"])
    profits = {one["symbol"]: one["net_profit"] for one in first["symbols"]}
    assert sum(profits.values()) == pytest.approx(first["metrics"]["total_net_profit"])
    alone = tradesim.backtest(folder / "GBPUSD_H1.csv", strategy="ma-cross")
    assert profits["GBPUSD"] == alone.metrics.total_net_profit
    run("results", first["id"], "--out", tmp_path / "again")
    again = json.loads((tmp_path / "again" / "report.json").read_text())
    assert (again["metrics"], again["symbols"]) == (first["metrics"], first["symbols"])
    assert "Correlations" in (tmp_path / "again" / "report.html").read_text()


def test_a_strategy_is_tuned_and_walked_forward_on_a_basket(folder):
    tuned = run("tune", "--strategy", "ma-cross", "--data", folder, "--vary", "fast=5,10", "--trials", 2)
    walked = run("walkforward", "--strategy", "ma-cross", "--data", folder, "--folds", 2)
    assert "VERDICT" in tuned
    assert "VERDICT" in walked


def test_a_pair_of_the_basket_converts_anothers_profit():
    frames = tables(names=["EURGBP", "GBPUSD"], ragged=False)
    with pytest.raises(TradesimError, match="--rate"):
        tradesim.load_market({"EURGBP": frames["EURGBP"]})
    cross = tradesim.load_market(frames).members[0]
    assert cross.tape["rate"][200] == pytest.approx(frames["GBPUSD"]["open"].iloc[200], abs=0.005)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.iloc[::4], "one timeframe"),
        (lambda table: table.set_axis(table.index + pd.Timedelta(weeks=52)), "no common dates"),
        (lambda table: table.set_axis(table.index + pd.Timedelta(minutes=30)), "do not open together"),
        (lambda table: table.shift(-2).dropna(), "2 bars apart"),
    ],
)
def test_files_that_cannot_share_a_clock_are_refused(spoil, message):
    frames = tables(900, ragged=False)
    with pytest.raises(TradesimError, match=message):
        tradesim.load_market(frames | {"GBPUSD": spoil(frames["GBPUSD"])})


def test_the_same_symbol_twice_and_too_many_are_refused(folder):
    with pytest.raises(TradesimError, match="both hold EURUSD"):
        tradesim.load_market([folder, folder / "EURUSD_H1.csv"])
    with pytest.raises(TradesimError, match="1 to 500 symbols"):
        tradesim.load_market([folder / "EURUSD_H1.csv"] * 501)


def test_a_run_in_your_own_cerebro_gets_the_report_that_backtest_gives():
    market = tradesim.load_market(tables(names=["EURUSD"]))
    cerebro = cerebro_on(market, MovingAverageCross)
    cerebro.addsizer(bt.sizers.FixedSize, stake=10_000)
    cerebro.run()
    own, usual = tradesim.report(cerebro), tradesim.backtest(market, strategy="ma-cross")
    assert own.metrics == usual.metrics
    assert "luck" in own.verdict


def test_bars_made_up_with_one_length_of_wick_are_not_said_to_show_the_future():
    (table,) = tables(3_000, names=["EURUSD"]).values()
    ends = table[["open", "close"]]
    table = table.assign(high=ends.max(axis=1) + 3e-4, low=ends.min(axis=1) - 3e-4).round(5)
    market = tradesim.load_market({"EURUSD": table})
    assert "future" not in " ".join(market.notes(range(3_000)))
