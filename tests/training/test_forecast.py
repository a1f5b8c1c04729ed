"""The forecast that the default agents learn from, and the rewards that it gives."""

from dataclasses import replace

import numpy as np
import pytest
from exams import Exam

from support.learning import planted_market
from tradesim.account.layout import EQUITY, HISTORY_COLUMNS, LOTS
from tradesim.account.lineup import Lineup
from tradesim.agents import find_agent
from tradesim.market.market import build_market
from tradesim.market.synthetic import plant, synthetic_symbol
from tradesim.market.terms import Terms
from tradesim.training.forecast.prospects import exact_costs, units
from tradesim.training.interface import fit_interface
from tradesim.training.rewards import Rewards

SETTINGS = find_agent("linear").settings("default", {})


@pytest.fixture(autouse=True)
def _made_up_noise(monkeypatch):
    monkeypatch.delenv("TRADESIM_TEST_DATA", raising=False)


def forecast_and_drift(rule):
    exam = Exam.faint(rule, 21, test_bars=3_000)
    interface = fit_interface(exam.market, exam.training, SETTINGS)
    forecast = interface.features(Lineup(exam.market, exam.test)).forecasts[:-1, 0]
    return forecast, (exam.expected_move / exam.units)[exam.test.start :]


@pytest.mark.parametrize("rule", ["slow trend", "conditional", "sessions", "weekday"])
def test_the_forecast_follows_a_faint_drift_at_about_its_size(rule):
    forecast, drift = forecast_and_drift(rule)
    assert np.corrcoef(forecast, drift)[0, 1] > 0.75
    assert 0.5 < forecast.std() / drift.std() < 1.5


@pytest.mark.parametrize("rule", ["no edge", "fading"])
def test_chance_and_dead_edges_are_not_carried_forward(rule):
    assert np.abs(forecast_and_drift(rule)[0]).mean() < 0.004


def test_what_a_policy_sees_does_not_depend_on_the_bar_that_it_trades_or_any_later():
    bars, other = plant("momentum", 3_000, seed=1).bars, plant("none", 3_000, seed=2).bars
    shift = bars.open[2_500] - other.open[2_500]
    prices = {
        name: np.r_[getattr(bars, name)[:2_500], getattr(other, name)[2_500:] + shift]
        for name in ("open", "high", "low", "close")
    }
    changed = replace(bars, **prices, volume=np.r_[bars.volume[:2_500], other.volume[2_500:]])
    interface = fit_interface(planted_market(bars), range(100, 2_000), SETTINGS)
    seen = [
        interface.features(Lineup(planted_market(one), range(2_000, 3_000))).inputs(np.array([2_400, 2_500, 2_501]))
        for one in (bars, changed)
    ]
    assert np.array_equal(seen[0][:2], seen[1][:2])
    assert not np.array_equal(seen[0][2], seen[1][2])


def test_a_round_trip_costs_the_spread_and_both_deals_fees():
    market, span = (
        build_market(planted_market().bars, synthetic_symbol(), Terms(slippage=2, commission=3)),
        range(200, 202),
    )
    paid = exact_costs(market, span).of(np.array([0.0, 1]), np.array([1.0, 0]), slice(None)) @ units(market, span)
    assert paid / market.symbol.point == pytest.approx(10 + 2 * 2 + 2 * 3)


def test_an_expected_reward_is_the_forecast_less_costs_and_risk_whatever_the_price_did():
    market, span = planted_market(), range(100, 700)
    interface = fit_interface(market, span, SETTINGS.model_copy(update={"max_lots": 2}))
    rewards = Rewards(Lineup(market, span), interface, np.full((len(span) + 1, 3), 0.05, np.float32))
    before, after = np.zeros((2, 2, HISTORY_COLUMNS))
    after[:, LOTS], after[:, EQUITY] = 1, [500, -500]
    half_spread = 5 * market.symbol.point / units(market, span)[50]
    expected = 0.5 * (0.05 - half_spread) / interface.full_edge - 0.5**2 / 2
    actions = np.array([[0.5, 1, 1, 0, 0, 0]] * 2, np.float32)
    assert rewards.of(np.array([150, 150]), before, actions, after).net == pytest.approx([expected] * 2)
    after[:, LOTS] = 0  # Stopped within the bar.
    stopped = -0.5 * 2 * half_spread / interface.full_edge - 0.5**2 / 2
    assert rewards.of(np.array([150, 150]), before, actions, after).net == pytest.approx([stopped] * 2)
