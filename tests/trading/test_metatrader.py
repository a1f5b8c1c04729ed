"""Sessions at a simulated MetaTrader terminal."""

import numpy as np
import pytest

import tradesim
from support.baskets import tables
from support.faults import dealt_by_bar, survive
from support.terminal import Killed, Terminal, installed
from tradesim import TradesimError
from tradesim.rules import Targets

FIRST = 200


@pytest.fixture
def connect(monkeypatch):
    def connected(names=("EURUSD",), count=260, bar=FIRST, **options):
        return installed(Terminal(tables(count, 1, names, ragged=False), bar, **options), monkeypatch)

    return connected


def scripted(*positions, stop=0.02, take_profit=None):
    """A rule that wants these positions after the session's first bar and those that follow."""

    def rule(bars):
        wanted = np.r_[np.full(FIRST - 1, np.nan), positions, np.full(len(bars), np.nan)]
        return Targets(wanted[: len(bars)], stop=stop, take_profit=take_profit)

    return rule


def once(rule, data="mt5:EURUSD", **options):
    return tradesim.trade(data, name="demo", broker="mt5", strategy=rule, once=True, **options)


def events(report):
    return " ".join(report.to_dict()["session"]["events"])


@pytest.mark.parametrize("hedging", [False, True])
def test_the_broker_is_brought_to_each_target_with_a_stop_resting_there(connect, hedging):
    terminal, rule, held = connect(hedging=hedging, slippage=0.00002), scripted(1, 3, 2, -1, np.nan, 0), []
    for _ in range(6):
        once(rule)
        report = once(rule)
        held.append(terminal.lots())
        assert all(position.sl for position in terminal.positions)
        terminal.close_bar()
    assert held == [0.1, 0.3, 0.2, -0.1, -0.1, 0]
    report = once(rule)
    assert report.metrics.total_net_profit == pytest.approx(sum(deal.profit for deal in terminal.deals))
    assert report.equity.lots.tolist() == held
    assert "2.0 points worse than quoted on average, which cost 1.60 USD" in report.slippage
    assert "demo" in report.to_html()


def test_an_agent_holds_at_the_broker_what_it_holds_in_a_backtest(connect, tmp_path):
    from tradesim.market.synthetic import plant

    terminal, bars = connect(count=1_500, bar=1_470), plant("momentum", 1_500).bars
    for name in ("open", "high", "low", "close"):
        terminal.rates["EURUSD"][name] = getattr(bars, name)
    terminal.info["swap_mode"], held = 0, []
    for _ in range(12):
        report = tradesim.trade("mt5:EURUSD", name="a", broker="mt5", agent="linear", spread=10, once=True)
        held.append(terminal.lots())
        terminal.close_bar()
    file = tradesim.download("mt5:EURUSD", out=tmp_path).files[0].file
    tested = tradesim.backtest(file, agent="linear", spread=10, swap=(0, 0), start=str(report.equity.index[0]))
    assert np.ptp(held) > 0.2
    assert held[:-1] == pytest.approx(tested.equity.lots.tolist()[:-1], abs=0.011)


def test_a_basket_is_traded_and_reported_by_symbol(connect):
    terminal, data = connect(("EURUSD", "GBPUSD")), ["mt5:EURUSD", "mt5:GBPUSD"]
    for _ in range(3):
        report = once(scripted(1, -2), data)
        terminal.close_bar()
    assert (terminal.lots("EURUSD"), terminal.lots("GBPUSD")) == (-0.2, -0.2)
    assert [one.trades for one in report.backtest.symbols] == [2, 2]


def test_orders_keep_to_the_symbols_steps_limits_and_levels(connect):
    terminal = connect(
        volume_step=0.1, volume_min=0.1, volume_max=0.5, trade_stops_level=300, filling_mode=1, hedging=True
    )
    once(scripted(4.7, stop=0.001, take_profit=0.005))
    (position,) = terminal.positions
    assert position.volume == 0.4
    assert (position.price_open - position.sl, position.tp - position.price_open) == pytest.approx((0.00311, 0.005))
    assert len(terminal.requests) == 1


def test_a_closed_market_and_a_frozen_position_are_waited_out(connect):
    terminal, rule = connect(), scripted(1, 0, stop=0.02)
    terminal.is_open = False
    assert "market closed" in events(once(rule))
    terminal.is_open = True
    terminal.sleep(11)
    once(rule)
    terminal.close_bar()
    terminal.info["trade_freeze_level"] = 5_000
    assert "frozen" in events(once(rule))
    assert terminal.lots() == 0.1
    terminal.info["trade_freeze_level"] = 0
    terminal.sleep(11)
    once(rule)
    assert terminal.lots() == 0


def test_other_positions_are_never_touched(connect):
    terminal, rule = connect(hedging=True), scripted(1, 0)
    terminal.open("EURUSD", -0.7, 1.2, magic=0)
    once(rule)
    assert terminal.lots() == -0.6
    tradesim.trade(name="demo", stop=True)
    assert [(one.magic, one.volume, one.sl) for one in terminal.positions] == [(0, 0.7, 0)]
    terminal.close_bar()
    assert tradesim.trade(name="demo", once=True).to_dict()["session"]["is_stopped"]


def test_a_netting_account_with_anothers_position_is_left_alone(connect):
    terminal = connect()
    terminal.open("EURUSD", 0.7, 1.2, magic=5)
    assert "not the session's" in events(once(scripted(1)))
    assert not terminal.requests


def test_a_position_that_was_stopped_while_the_process_was_dead_is_not_opened_again(connect):
    terminal, rule = connect(), scripted(1, stop=0.0002)
    terminal.faults = ["killed after"]
    with pytest.raises(Killed):
        once(rule)
    while terminal.positions:
        terminal.close_bar()
    terminal.sleep(1_000)
    once(rule)
    assert [deal.reason for deal in terminal.deals] == [3, 4]


@pytest.mark.parametrize("seed", [0, 1, 2, 104, 117])
def test_faults_neither_repeat_nor_lose_an_order(tmp_path, monkeypatch, seed):
    (calm, _), (troubled, struck) = (survive(tmp_path / str(count), monkeypatch, seed, 25, count) for count in (0, 2))
    assert struck > 30
    assert dealt_by_bar(troubled) == dealt_by_bar(calm)


def test_real_money_needs_the_flag_and_a_favourable_verdict(connect):
    terminal = connect(real=True)
    with pytest.raises(TradesimError, match="--real-money"):
        once("buy-and-hold")
    with pytest.raises(TradesimError, match="no out-of-sample backtest"):
        once("buy-and-hold", real_money=True)
    tradesim.backtest(tables(names=["EURUSD"]), strategy="buy-and-hold")
    with pytest.raises(TradesimError, match="No evidence of an edge"):
        once("buy-and-hold", real_money=True)
    assert not terminal.requests
    once("buy-and-hold", real_money=True, unproven=True)
    assert terminal.lots() == 0.1
    with pytest.raises(TradesimError, match="--real-money"):
        tradesim.trade(name="demo", once=True)


def test_another_login_is_refused_and_no_password_is_kept(connect, monkeypatch, tmp_path):
    monkeypatch.setenv("TRADESIM_MT5_PASSWORD", "hunter-2-secret")
    terminal = connect()
    once("buy-and-hold").save(tmp_path / "out")
    assert terminal.logins[0] == {"password": "hunter-2-secret"}
    assert not any(b"hunter-2" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    terminal.account.login = 8
    with pytest.raises(TradesimError, match="another account"):
        once("buy-and-hold")


@pytest.mark.parametrize(
    ("limit", "words", "lots"), [({"daily_loss": 1}, "daily loss limit", 1), ({"max_drawdown": 1}, "flat for good", 0)]
)
def test_a_loss_limit_bars_new_risk(connect, limit, words, lots):
    terminal, rule = connect(), scripted(10, 20)
    once(rule, **limit)
    terminal.rates["EURUSD"]["open"][FIRST + 1] = terminal.rates["EURUSD"]["open"][FIRST] - 0.002
    terminal.close_bar()
    assert words in events(once(rule))
    assert terminal.lots() == lots


def test_stale_bars_bar_new_risk(connect, tmp_path):
    terminal = connect()
    file = tradesim.download("mt5:EURUSD", out=tmp_path).files[0].file
    terminal.close_bar()
    assert "stale" in events(once("buy-and-hold", file))
    assert not terminal.requests
