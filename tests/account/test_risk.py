"""Size, side and the drawdown limit, as rules of the account."""

from dataclasses import replace

import numpy as np
import pytest

import tradesim
from support.learning import BRIEF, planted_market
from support.markets import make_bars
from tradesim.account.actions import ActionRules
from tradesim.account.layout import LONG, SHORT
from tradesim.account.lineup import Lineup
from tradesim.engines.batch import run_policy
from tradesim.market.market import build_market
from tradesim.market.synthetic import synthetic_symbol
from tradesim.market.terms import Terms
from tradesim.strategies.adapter import run_agent
from tradesim.workspace.cards import model_shelf
from tradesim.workspace.folder import Workspace

BUY, SELL = np.array([[1, 1, 1, 0, 0, 0]], np.float32), np.array([[0, 0, 0, 1, 1, 1]], np.float32)
RISK = ActionRules(0, 0, risk_pct=15, stop_volatilities=1_000)


def market_of(closes, deposit=100_000):
    """Hourly bars round the clock, so a year has 8,766."""
    opens = [closes[0], *closes[:-1]]
    candles = [(one, max(one, other), min(one, other), other) for one, other in zip(opens, closes, strict=True)]
    bars = make_bars(candles)
    return build_market(bars, synthetic_symbol(), Terms(deposit=deposit), synthetic=True)


def zigzag(size, bars=1_000):
    return [1, 1 + size] * (bars // 2)


@pytest.mark.parametrize(("size", "deposit", "lots"), [(0.001, 100_000, 1.6), (0.002, 100_000, 0.8), (0.001, 5e4, 0.8)])
def test_the_largest_position_gives_the_asked_volatility(size, deposit, lots):
    # A lot moves 100 an hour, or 100 * sqrt(8,766) = 9,363 a year, and 15% of 100,000 is 1.60 times that.
    run = run_policy(Lineup(market_of(zigzag(size), deposit), range(990, 1_000)), RISK, lambda *_: BUY)
    assert run.lots[0] == pytest.approx(lots, abs=0.011)


def test_size_follows_equity_and_never_the_coming_bar():
    calm, crash = market_of(zigzag(0.001)), market_of([*zigzag(0.001, 996), 0.9, 0.9, 0.9, 0.9])
    before, after = (run_policy(Lineup(market, range(990, 1_000)), RISK, lambda *_: BUY) for market in (calm, crash))
    assert np.array_equal(before.lots[:7], after.lots[:7])
    assert after.lots[7] < before.lots[7] / 5


@pytest.mark.parametrize("engine", [run_policy, run_agent])
def test_past_the_drawdown_limit_the_account_stays_flat_for_good(engine):
    market = market_of([1, 1, 1.1, 1.05, 0.98, 1.2, 1.3, 1.4])
    run = engine(Lineup(market, range(1, 8)), ActionRules(1, 0.5, max_drawdown_pct=10), lambda *_: BUY)
    # From 109,990 down to 97,990 is 10.9%, though it is only 2% of the deposit.
    assert run.lots.tolist() == [1, 1, 1, 1, 0, 0, 0]
    assert (run.halted_time, run.balance[-1]) == (market.bars.time[5], 97_990)


@pytest.mark.parametrize(("barred", "lots"), [(SHORT, [1, 0, 1]), (LONG, [0, -1, 0]), (0, [1, -1, 1])])
def test_a_barred_side_means_flat(barred, lots):
    rules = ActionRules(1, 0.5, barred_side=barred)
    run = run_policy(Lineup(market_of([1] * 5), range(1, 5)), rules, lambda step, _: SELL if step % 2 else BUY)
    assert run.lots[:3].tolist() == lots


def test_limits_apply_to_a_stored_model_without_training_another():
    market, eager = planted_market(), BRIEF | {"dead_zone": 0, "rebalance_step": 0, "max_lots": 1}
    model = tradesim.train(market, "bac", recipe="classic", settings=eager)

    def lots(market=market, **limits):
        result = tradesim.backtest(market, agent="bac", engine="batch", **limits)
        assert result.backtest.model.id == model.id
        return result.backtest.run.lots

    usual = lots()
    assert usual.any()
    assert lots(side="long").min() == 0 == lots(side="short").max()
    assert lots(replace(market, terms=Terms(deposit=100_000)))[:20] == pytest.approx(10 * usual[:20], abs=0.1)
    assert 0 < np.abs(lots(risk=30)).sum() < np.abs(lots(risk=60)).sum()
    assert not lots(max_drawdown=0.001)[20:].any()


@pytest.mark.parametrize("limits", [{"risk": 0}, {"max_drawdown": 101}, {"side": "up"}])
def test_an_impossible_limit_is_refused_before_any_training(limits):
    with pytest.raises(tradesim.TradesimError, match=f"{next(iter(limits))} cannot be"):
        tradesim.backtest(planted_market(), agent="bac", **limits)
    assert not model_shelf(Workspace(None)).entries()


@pytest.mark.parametrize(("asked", "points"), [(0, 300), (0.5, 650), (1, 1_000)])
def test_a_floor_keeps_stops_and_targets_away(asked, points):
    action, rules = np.array([[1, asked, asked, 0, 0, 0]], np.float32), ActionRules(1, 0.01, stop_floor=0.3)
    deals = run_policy(Lineup(market_of(zigzag(0.001)), range(990, 992)), rules, lambda *_: action).deals
    distances = deals.price[0] - deals.details.stop[0], deals.details.target[0] - deals.price[0]
    assert distances == pytest.approx((points / 1e5, points / 1e5))
