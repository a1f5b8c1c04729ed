"""Paper sessions, signals and retraining."""

import json
import threading

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import tradesim
from support.baskets import tables
from support.learning import BRIEF, planted_market
from tradesim import TradesimError
from tradesim.commands import main
from tradesim.data.bars import format_time
from tradesim.environments import TradingEnv
from tradesim.market.basket import build_basket
from tradesim.market.synthetic import plant
from tradesim.rules import Targets, atr, crossings, sma


def guarded(bars, period=4):
    return Targets(np.sign(bars.close - sma(bars, period)), stop=atr(bars, 5), take_profit=2 * atr(bars, 5))


def laggard(basket):
    change = basket.close.ffill().pct_change(3)
    return change.eq(change.min(axis=1), axis=0)


def market_of(seed, symbols):
    markets = []
    for place in range(symbols):
        bars = plant("momentum", 700, 10 * seed + place).bars.take(np.r_[20 * place : 660, 660 + 5 * place : 700])
        market = planted_market(bars)
        markets.append(
            market.__class__(**vars(market) | {"symbol": market.symbol.model_copy(update={"name": f"S{place}"})})
        )
    return (build_basket(markets) if symbols > 1 else markets[0]).funded(100_000)


TRADERS = {
    "rule": ({"strategy": guarded}, 1),
    "rule by risk on a basket": ({"strategy": guarded, "risk": 20, "max_drawdown": 1}, 3),
    "basket rule": ({"strategy": laggard}, 3),
    "linear": ({"agent": "linear"}, 1),
    "linear on a basket": ({"agent": "linear"}, 3),
    "smac": ({"agent": "smac", "settings": BRIEF | {"dead_zone": 0.0}}, 1),
    "classic bac": ({"agent": "bac", "recipe": "classic", "settings": BRIEF | {"dead_zone": 0.0}}, 1),
}


@pytest.mark.parametrize("kind", TRADERS)
@settings(max_examples=2)
@given(seed=st.integers(0, 50), steps=st.lists(st.integers(1, 6), min_size=6, max_size=6))
def test_a_session_fed_bar_by_bar_makes_exactly_the_backtests_deals(tmp_path_factory, kind, seed, steps):
    trader, symbols = TRADERS[kind]
    market = market_of(seed, symbols)
    options = trader | {"start": format_time(market.bars.time[650]), "workspace": tmp_path_factory.mktemp("sessions")}
    tested = tradesim.backtest(market, **options)
    for end in (650, 651, *(650 + np.cumsum(steps)), 700):
        session = tradesim.trade(market.before(end), name="fed", once=True, **options)
    assert len(tested.deals) > 3
    pd.testing.assert_frame_equal(session.deals, tested.deals, check_exact=True)
    pd.testing.assert_frame_equal(session.equity, tested.equity, check_exact=True)
    assert session.metrics == tested.metrics


def test_an_outside_policy_runs_in_a_session_too():
    market = market_of(0, 1)
    trader = {"env": TradingEnv(market), "policy": lambda seen: 1 + int(seen[0] < 0), "start": "2020-02-10"}
    assert tradesim.trade(market, name="own", once=True, **trader).deals.equals(
        tradesim.backtest(market, **trader).deals
    )


class GrowingFile:
    def __init__(self, folder):
        self.path, self.table = folder / "EURUSD_H1.csv", tables(600, names=["EURUSD"])["EURUSD"].rename_axis("time")

    def write(self, count):
        self.table[:count].to_csv(self.path, float_format="%.5f")
        return self.path


@pytest.fixture
def file(tmp_path):
    return GrowingFile(tmp_path)


def command(*words):
    done = CliRunner().invoke(main, [*map(str, words), "--json"])
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def test_the_command_follows_a_growing_file_by_the_sessions_name_alone(file, tmp_path):
    options = (
        "--strategy",
        "ma-cross",
        "--set",
        "fast=3",
        "--set",
        "slow=8",
        "--data",
        file.write(400),
        "--slippage",
        3,
    )
    tested = command("backtest", *options)
    assert command("trade", "--name", "One", *options, "--once")["session"]["targets"][0]["held_lots"] == 0
    for count in (401, 402, 450, 600):
        file.write(count)
        session = command("trade", "--name", "one", "--once", "--out", tmp_path / "out")
    assert session["metrics"] == command("backtest", *options, "--from", file.table.index[400])["metrics"]
    assert session["session"]["expectation"]["result_id"] == tested["id"]
    assert session["session"]["expectation"]["place"] == "within"
    assert (tmp_path / "out" / "deals.csv").exists()
    with pytest.raises(TradesimError, match="begun with slippage=3"):
        tradesim.trade(name="one", slippage=4, once=True)


def test_a_fall_that_the_backtest_never_showed_is_said_to_be_below_it(file):
    tradesim.backtest(file.write(400), strategy="buy-and-hold")
    tradesim.trade(file.path, name="s", strategy="buy-and-hold", once=True)
    file.table.iloc[400:] -= 0.001 * np.arange(200)[:, None]
    file.write(450)
    assert tradesim.trade(name="s", once=True).expectation.place == "below"


def flipping(bars):
    return 1 - 2 * (np.arange(len(bars)) % 2)


def test_revised_bars_bar_new_risk_until_they_are_accepted(file):
    def lots(count, **options):
        session = tradesim.trade(
            file.write(count), name="s", strategy=flipping, start="2024-01-20", once=True, **options
        )
        return session.status.state.targets[0].held_lots, session.status.state.pause

    assert lots(300) == (0.1, None)
    file.table.iloc[298, 1] += 0.001
    held, pause = lots(303)
    assert held == 0
    assert "revised" in pause
    assert lots(304, accept_revision=True) == (0.1, None)


def test_a_daily_loss_bars_new_risk_until_the_next_day(file):
    options = {"strategy": lambda bars: 20 * flipping(bars), "start": "2024-01-15", "daily_loss": 2}
    lots = tradesim.trade(file.write(300), name="s", once=True, **options).equity.lots[:-1]
    days = lots.ne(0).groupby(lots.index.date)
    assert days.first().all()
    assert not days.all().all()
    assert all(day.is_monotonic_decreasing for _, day in days)


def test_a_session_stays_pinned_to_its_rule(file, tmp_path):
    (rule := tmp_path / "mine.py").write_text("def mine(bars):\n    return 1\n")
    tradesim.trade(file.write(100), name="s", strategy=str(rule), once=True)
    with pytest.raises(TradesimError, match="only code that you name"):
        tradesim.trade(name="s", once=True)
    rule.write_text("def mine(bars):\n    return 2\n")
    with pytest.raises(TradesimError, match="pinned"):
        tradesim.trade(name="s", strategy=str(rule), once=True)


def test_one_process_runs_a_session_and_another_can_stop_it(file, monkeypatch):
    monkeypatch.setattr("tradesim.jobs.trade.job.POLL_SECONDS", 0.01)
    polled, progress = threading.Event(), tradesim.base.progress.Progress()
    progress.show = lambda status: status.state.equity != 10_000 and polled.set()
    tradesim.trade(file.write(100), name="s", strategy="buy-and-hold", once=True)
    running = threading.Thread(target=tradesim.trade, kwargs={"name": "s", "progress": progress}, daemon=True)
    running.start()
    file.write(105)
    assert polled.wait(60)
    with pytest.raises(TradesimError, match="Another process"):
        tradesim.trade(name="s", once=True)
    assert tradesim.trade(name="s", stop=True).metrics.bars == 5
    running.join(60)
    file.write(120)
    assert tradesim.trade(name="s", once=True).metrics.bars == 5


def test_a_baskets_bar_waits_a_minute_for_a_late_symbol(monkeypatch):
    frames = tables(200, ragged=False)

    def bars_handled(*counts):
        cut = {name: table[:count] for (name, table), count in zip(frames.items(), counts, strict=True)}
        return tradesim.trade(cut, name="s", strategy="buy-and-hold", start="2024-01-08", once=True).metrics.bars

    assert [bars_handled(150, 150, 150), bars_handled(151, 150, 151), bars_handled(151, 151, 151)] == [150, 150, 151]
    assert bars_handled(152, 151, 152) == 151
    monkeypatch.setattr("tradesim.jobs.trade.bars.LATE_SECONDS", 0)
    assert bars_handled(152, 151, 152) == 152


def test_a_signal_is_what_the_backtest_holds_on_the_next_bar():
    market = market_of(0, 1)
    tested = tradesim.backtest(market, agent="linear", start=format_time(market.bars.time[650])).equity
    for bar in (3, 10, 20):
        now = market.before(650 + bar).funded(tested.equity.iloc[bar - 1])
        (target,) = tradesim.signal(now, agent="linear", position=tested.lots.iloc[bar - 1]).targets
        assert target.lots == tested.lots.iloc[bar]
        assert "It forecasts" in target.why


def test_a_rules_signal_keeps_the_position_between_its_signals(file):
    sides = crossings(sma(file.table, 10), sma(file.table, 30))
    crossed = int(np.flatnonzero(sides == -1)[-1])
    signals = [
        command("signal", "--strategy", "ma-cross", "--data", file.write(count), "--position", 0.3)
        for count in (crossed, crossed + 1)
    ]
    assert [(one["targets"][0]["lots"], one["targets"][0]["is_signal"]) for one in signals] == [
        (0.3, False),
        (-0.1, True),
    ]


def test_a_retrained_model_is_compared_on_unseen_bars_and_swapped_in_on_request():
    market = planted_market(plant("momentum", 1_200).bars)
    tradesim.trade(market.before(600), name="s", agent="linear", once=True)
    with pytest.raises(TradesimError, match="Too few new bars"):
        tradesim.retrain(market.before(700), name="s")
    old, new = (one.backtest for one in tradesim.retrain(market.before(1_000), name="s").results)
    assert old.model.trained_to < new.model.trained_to <= new.run.time[0] == old.run.time[0]
    assert tradesim.trade(market.before(1_000), name="s", once=True).backtest.model.id == old.model.id
    swapped = tradesim.trade(market, name="s", swap_model=new.model.id, once=True)
    assert (swapped.backtest.model.id, swapped.in_sample) == (new.model.id, False)
