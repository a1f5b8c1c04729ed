import numpy as np
import pytest

import tradesim
from support.markets import make_market
from support.orders import fills
from support.strategies import BuyAndHold, MovingAverageCross, RsiReversal
from tradesim.account.lineup import Lineup
from tradesim.base.errors import TradesimError
from tradesim.data.bars import format_time
from tradesim.market.synthetic import plant
from tradesim.rules.look_ahead import check_rule
from tradesim.rules.signals import Rule
from tradesim.strategies import BUILT_IN


def deals_of(name, market, start=0, **parameters):
    first = format_time(market.bars.time[start])
    return fills(tradesim.backtest(market, strategy=name, start=first, settings=parameters).backtest.run)


@pytest.mark.parametrize(
    ("name", "strategy"),
    [("buy-and-hold", BuyAndHold), ("ma-cross", MovingAverageCross), ("rsi-reversal", RsiReversal)],
)
def test_a_rule_deals_as_the_strategy_on_backtraders_own_indicators_does(name, strategy):
    market = make_market(plant("none", 1_500, seed=4).bars)
    assert deals_of(name, market, 400) == deals_of(strategy, market, 400)


@pytest.mark.parametrize("name", BUILT_IN)
def test_it_passes_the_check_that_users_rules_get(name):
    market = make_market(plant("none", 600).bars)
    assert check_rule(Rule(BUILT_IN[name], name), Lineup(market, range(600)), {}) is None


@pytest.mark.parametrize(("start", "bar", "price"), [(0, 1, 1.2), (1, 0, 1.2), (2, 0, 1.3)])
def test_buy_and_hold_buys_at_the_first_open_after_a_closed_bar(start, bar, price):
    deals = deals_of("buy-and-hold", make_market([1.1, 1.2, 1.3, 1.4]), start)
    assert deals == [(bar, 0.1, price, "order"), (3 - start, -0.1, 1.4, "end")]


def test_the_default_size_of_a_share_is_one():
    assert deals_of("buy-and-hold", make_market([50.0, 51.0], "SHARE"))[0][1] == 1


def test_the_cross_reverses_at_the_open_after_the_averages_cross():
    market = make_market([1.103, 1.102, 1.101, 1.104, 1.105, 1.101, 1.1, 1.099])
    deals = [deal[:2] for deal in deals_of("ma-cross", market, fast=1, slow=2)]
    assert deals == [(4, 0.1), (6, -0.1), (6, -0.1), (7, 0.1)]


def test_the_reversal_buys_a_fall_and_leaves_at_the_middle():
    # RSI(2) from the third bar: 0, 0, 67, 67.
    market = make_market([1.103, 1.102, 1.101, 1.1, 1.102, 1.102, 1.102])
    assert [deal[:2] for deal in deals_of("rsi-reversal", market, period=2)] == [(3, 0.1), (5, -0.1)]


def test_the_random_trader_repeats_with_its_seed():
    market = make_market(plant("none", 200).bars)
    first, again, other = (deals_of("random", market, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert set(np.cumsum([deal[1] for deal in first]).round(2)) == {-0.1, 0, 0.1}


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("ma-cross", {"fast": 30, "slow": 10}, "slow must be a whole number of at least 31, not 10"),
        ("ma-cross", {"fast": 2.5}, "fast must be a whole number"),
        ("random", {"chance": 2}, "chance must be a number from 0 to 1"),
        ("ma-cros", {}, "Unknown strategy 'ma-cros'. Did you mean ma-cross?"),
    ],
)
def test_bad_names_and_parameters_are_explained(name, parameters, message):
    with pytest.raises(TradesimError, match=message):
        deals_of(name, make_market([1.1] * 50), **parameters)
