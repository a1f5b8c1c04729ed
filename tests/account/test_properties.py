"""What must hold for any bars and any actions."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.markets import make_market
from tradesim.account.actions import ActionRules
from tradesim.account.books import read_run
from tradesim.engines.batch import replay
from tradesim.market.synthetic import plant

RULES = ActionRules(max_lots=1.0, max_stop_distance=0.005)
BARS = 150
seeds = st.integers(0, 2**32 - 1)
terms = st.fixed_dictionaries(
    {
        "spread": st.sampled_from([0, 25, "default"]),
        "swap": st.sampled_from([None, (-33.3, 7.7)]),
        "commission": st.sampled_from([0, 3.33]),
        "slippage": st.sampled_from([0, 4]),
        "deposit": st.sampled_from([30, 700, 10_000]),
        "currency": st.sampled_from(["USD", "EUR"]),
    }
)


def run_of(bars, actions, terms):
    market = make_market(bars, **terms)
    return read_run(market, replay(market, 0, RULES, actions[None]))


def random_actions(seed):
    return np.random.default_rng(seed).random((BARS, 6), np.float32)


@settings(max_examples=60)
@given(seeds, terms)
def test_trades_add_up_to_the_change_in_balance(seed, terms):
    run = run_of(plant("none", BARS, seed).bars, random_actions(seed), terms)
    deals = run.deals
    results = np.rint(100 * (deals.profit + deals.swap + deals.commission))
    assert (round(100 * deals.deposit) + results.cumsum() == np.rint(100 * deals.balance)).all()
    assert run.equity[-1] == run.balance[-1] == pytest.approx(deals.deposit + results.sum() / 100, abs=1e-6)
    assert deals.lots[deals.is_buy].sum() == pytest.approx(deals.lots[~deals.is_buy].sum())
    assert deals.is_entry.sum() == deals.details.closes_ticket.sum()
    assert (np.diff(deals.time) >= 0).all()
    assert (deals.details.worst_profit <= deals.profit).all()
    assert (deals.profit <= deals.details.best_profit).all()
    closes = np.append(deals.deposit, run.equity)
    assert run.equity_drawdown.maximal >= (np.maximum.accumulate(closes) - closes).max() - 0.011


@settings(max_examples=60)
@given(seeds, terms, st.integers(1, BARS - 1))
def test_changing_later_bars_never_changes_an_earlier_deal(seed, terms, cut):
    bars, other = plant("none", BARS, seed).bars, plant("trend", BARS, seed + 1).bars
    later = {
        name: np.append(getattr(bars, name)[:cut], getattr(other, name)[cut:])
        for name in ("open", "high", "low", "close")
    }
    runs = [run_of(each, random_actions(seed), terms) for each in (bars, replace(bars, **later))]
    first, second = (
        np.column_stack([run.deals.time, run.deals.lots, run.deals.price, run.deals.balance])[
            run.deals.time < bars.time[cut]
        ]
        for run in runs
    )
    assert np.array_equal(first, second)
    assert np.array_equal(runs[0].equity[:cut], runs[1].equity[:cut])


def test_totals_are_the_same_with_and_without_a_record():
    market = make_market(plant("none", BARS).bars, spread="default", swap=None, deposit=700)
    actions = np.stack([random_actions(seed) for seed in range(20)])
    recorded, bare = (replay(market, 0, RULES, actions, record=record).accounts for record in (True, False))
    assert recorded.tobytes() == bare.tobytes()


DRIFTLESS_BARS, STRETCH_BARS, ACCOUNTS = 200_000, 2_000, 8


@functools.cache
def driftless_market():
    return make_market(plant("none", DRIFTLESS_BARS).bars, deposit=1e9)


def points_a_bar(stop, target):
    """The mean profit of a bar on random sides, and its standard error. Stretches of bars are independent."""
    market, random = driftless_market(), np.random.default_rng(0)
    rules = ActionRules(1.0, 1.0)
    means = []
    for first in range(0, DRIFTLESS_BARS, STRETCH_BARS):
        actions = np.empty((ACCOUNTS, STRETCH_BARS, 6), np.float32)
        actions[...] = np.array([0, target, stop] * 2) / 100_000
        actions[..., 0] = np.repeat(random.random((ACCOUNTS, STRETCH_BARS // 4)) < 0.5, 4, axis=1)
        actions[..., 3] = 1 - actions[..., 0]
        balances = replay(market, first, rules, actions, record=False).accounts["balance"]
        means.append((balances / 100 - 1e9).mean() / STRETCH_BARS)
    error = np.std(means, ddof=1) / len(means) ** 0.5
    assert error < 0.15, "The test could not see a gift of half a point a bar."
    return np.mean(means), error


OFF = 40_000


@pytest.mark.parametrize(("stop", "target"), [(OFF, OFF), (10, OFF), (100, OFF), (OFF, 10), (OFF, 100)])
def test_random_actions_earn_nothing_without_a_race_of_stop_and_target(stop, target):
    mean, error = points_a_bar(stop, target)
    assert abs(mean) < 3 * error


@pytest.mark.parametrize(("stop", "target"), [(5, 1_000), (20, 300), (1_000, 5), (300, 20), (200, 200), (50, 100)])
def test_random_actions_never_earn_more_than_nothing_with_stops_and_targets(stop, target):
    mean, error = points_a_bar(stop, target)
    assert mean < 3 * error


def test_close_stops_and_targets_lose_because_the_stop_wins_their_race():
    mean, error = points_a_bar(30, 30)
    assert mean < -20 * error
