"""The names in ``tradesim``, and the page that describes them."""

import re
import subprocess
import sys
from pathlib import Path

import backtrader as bt
import pandas as pd
import pytest

import tradesim
from fixtures.small import QUICK, bars_file, made_up, printed
from support.strategies import MovingAverageCross
from tradesim import TradesimError
from tradesim.base.errors import NotStoredError
from tradesim.base.progress import Progress

MANUAL = Path(__file__).parents[2] / "docs/python.md"


class OneTrade(bt.Strategy):
    def next(self):
        if len(self) == 1:
            self.buy(size=100_000)
        elif len(self) == 3:
            self.close()


@pytest.fixture
def result():
    """Buys a lot at 1.10100 and a spread of 10 points, and sells it at 1.10300."""
    opens = pd.Series([1.100, 1.101, 1.102, 1.103, 1.104], pd.date_range("2021-03-02 10:00", periods=5, freq="h"))
    bars = pd.DataFrame({"open": opens, "high": opens + 0.001, "low": opens, "close": opens + 0.001})
    return tradesim.backtest(bars, symbol="EURUSD", strategy=OneTrade, spread=10, commission=3)


def test_a_result_has_its_figures_and_frames(result):
    assert result.metrics.total_net_profit == 184
    trade = result.trades[["side", "entry_price", "exit_price", "commission", "net_profit", "exit_time"]]
    assert trade.to_numpy().tolist() == [["long", 1.1011, 1.103, -6, 184, pd.Timestamp("2021-03-02 13:00")]]
    assert result.deals[["type", "direction", "balance"]].to_numpy().tolist() == [
        ["buy", "in", 9_997],
        ["sell", "out", 10_184],
    ]
    assert result.equity.equity.tolist() == [10_000, 10_087, 10_187, 10_184, 10_184]
    assert result.equity.loc["2021-03-02 11:00", "lots"] == 1


def test_a_result_reads_well_anywhere(result, capsys):
    summary = "OneTrade on EURUSD H1, +184.00 (+1.84%), 1 trade, no evidence of an edge"
    assert repr(result) == f"<Result {result.id}: {summary}>"
    card = result._repr_html_()
    assert ("+184.00" in card, "<polyline" in card, "<script" in card, len(card) < 30_000) == (True, True, False, True)
    result.show()
    assert "[VERDICT] No evidence" in capsys.readouterr().out


def test_saving_loading_listing_and_removing(result, tmp_path):
    assert result.save(str(tmp_path / "out")) == tmp_path / "out/report.html"
    assert tradesim.read_deals(tmp_path / "out/deals.csv").metrics.total_net_profit == 184
    assert [row["id"] for row in tradesim.list_stored("results")] == [result.id]
    pd.testing.assert_frame_equal(tradesim.load_result(result.id).trades, result.trades)
    assert tradesim.remove_stored("results", "EURUSD-H1") == [result.id]
    assert tradesim.list_stored("results") == []


def test_the_command_line_gives_the_same(tmp_path):
    data = bars_file(tmp_path)
    result = tradesim.backtest(data, strategy="ma-cross", settings={"fast": 5}, commission=2)
    assert result.to_dict() == printed(
        "backtest", "--data", data, "--strategy=ma-cross", "--set=fast=5", "--commission=2"
    )
    assert tradesim.describe_bars(data).to_dict() == printed("data", data)


@pytest.mark.parametrize("trader", [{"strategy": MovingAverageCross, "settings": {"fast": 5}}, {"agent": "bac"}])
def test_a_long_test_reports_its_progress_and_trades_the_same(monkeypatch, trader):
    if "agent" in trader:
        tradesim.train(tradesim.load_market(), "bac", end="2020-02-10", settings=QUICK)
    monkeypatch.setattr("tradesim.base.progress.LONG_TEST_BARS", 100)
    monkeypatch.setattr("tradesim.base.progress._REPORTED_BARS", 200)
    told, test = [], {**trader, "start": "2020-01-13", "end": "2020-02-10"}

    class Listener(Progress):
        def advance(self, task, done, total, status=""):
            told.append((done, total))

    assert tradesim.backtest(**test, progress=Listener()).to_dict() == tradesim.backtest(**test).to_dict()
    bars = told[0][1]  # A strategy's bars include its warm-up.
    assert told == [(done, bars) for done in (*range(200, bars, 200), bars)]
    assert 480 <= bars <= 600


def test_a_policy_from_elsewhere_is_stored_and_counted_too():
    environments = pytest.importorskip("tradesim.environments")
    market = tradesim.load_market(made_up(), symbol="EURUSD")
    tradesim.backtest(market, strategy="buy-and-hold")
    env = environments.TradingEnv(market)
    result = tradesim.backtest(market, policy=lambda observation: env.action_space.low, env=env)
    assert (result.backtest.other_trials, result.in_sample, len(result.equity)) == (1, False, 144)
    assert tradesim.load_result(result.id).verdict == result.verdict


def test_a_test_without_trades_has_empty_frames():
    result = tradesim.backtest(strategy="random", settings={"chance": 0}, end="2020-01-08")
    assert (len(result.trades), len(result.deals), result.trades.net_profit.sum()) == (0, 0, 0)
    assert "<polyline" in result._repr_html_()


def test_a_result_that_cannot_be_stored_is_not_lost(tmp_path):
    (tmp_path / "results").write_text("in the way")
    with pytest.raises(NotStoredError, match="Cannot write") as caught:
        tradesim.backtest(strategy="buy-and-hold", end="2020-01-08", workspace=tmp_path)
    assert (caught.value.result.id, caught.value.result.metrics.total_trades) == (None, 1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: tradesim.backtest(), "Say what to test"),
        (lambda: tradesim.backtest(made_up(), strategy="random"), "Cannot tell which symbol"),
        (lambda: tradesim.backtest(strategy=dict), "subclass of backtrader.Strategy"),
        (lambda: tradesim.backtest(strategy="random", sprad=3), "Did you mean spread?"),
        (lambda: tradesim.backtest(tradesim.load_market(), strategy="random", spread=3), "Give spread to load_market"),
        (lambda: tradesim.backtest([1.1, 1.2], strategy="random"), "not from float"),
        (lambda: tradesim.backtest(policy=print), "A policy needs env"),
        (lambda: tradesim.list_stored("result"), "Did you mean results?"),
        (lambda: tradesim.describe_model("bac-0"), "There is no model bac-0"),
        (lambda: tradesim.report("test-0"), "not str"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(TradesimError, match=cause):
        call()


def test_importing_is_light_and_a_strategy_needs_no_torch(tmp_path):
    script = (
        "import sys, tradesim; print('numpy' in sys.modules);"
        "tradesim.backtest(strategy='ma-cross', end='2020-02-01').save(sys.argv[1]); print('torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, check=True)
    assert done.stdout.split() == [b"False", b"False"]


def test_every_name_exists_and_is_in_the_manual():
    text = MANUAL.read_text(encoding="utf-8")
    assert [name for name in tradesim.__all__ if not (getattr(tradesim, name) and f"`{name}" in text)] == []


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    for extra in ("optuna", "onnxruntime"):
        pytest.importorskip(extra)
    monkeypatch.chdir(tmp_path)
    bars_file(tmp_path)
    names = {"__name__": "__main__"}
    for code in re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL):
        exec(compile(code, MANUAL, "exec"), names)
    assert sorted(path.parent.name for path in tmp_path.glob("*/report.html")) == ["cross", "curves", "walk"]
