"""An agent's six numbers, and the eight that it is shown of its account."""

import numpy as np
import pytest

from support.markets import FLAT, actions_for, exits, long, make_market, run_wishes, short, wide_rules
from tradesim.account.actions import ActionRules
from tradesim.account.books import read_run
from tradesim.account.lineup import Lineup
from tradesim.base.errors import TradesimError
from tradesim.engines.batch import play, replay


def act(*actions, max_lots=1.0, max_stop_distance=0.01, **rules):
    market = make_market([1.1] * len(actions), spread=10)
    rules = ActionRules(max_lots, max_stop_distance, **rules)
    return read_run(market, replay(market, 0, rules, np.array([actions], np.float32)))


def first_ticket(run):
    deals = run.deals
    return (deals.is_buy[0], deals.lots[0], deals.details.target[0], deals.details.stop[0]) if len(deals) else None


@pytest.mark.parametrize(
    ("action", "ticket"),
    [
        pytest.param((0.7, 0.5, 0.3, 0.2, 0.9, 0.9), (True, 0.5, 1.1051, 1.0971), id="net long, levels from the ask"),
        pytest.param((0.2, 0.9, 0.9, 0.7, 0.5, 0.3), (False, 0.5, 1.0950, 1.1030), id="net short, levels from the bid"),
        pytest.param((0.4, 0.5, 0.5, 0.4, 0.5, 0.5), None, id="equal volumes"),
        pytest.param((0.126, 0.1234, 0.1236, 0, 0, 0), (True, 0.13, 1.10133, 1.09886), id="rounded to the nearest"),
        pytest.param((0.01, 1, 1, 0, 0, 0), (True, 0.01, 1.1101, 1.0901), id="the smallest lot"),
        pytest.param((0.009, 1, 1, 0, 0, 0), None, id="below the smallest lot"),
        pytest.param((1, 0.001, 1, 0, 0, 0), None, id="a target of one point"),
        pytest.param((1, 1, 0.001, 0, 0, 0), None, id="a stop of one point"),
        pytest.param((7, np.inf, 2, -3, 0, 0), (True, 1, 1.1101, 1.0901), id="clipped to the range"),
    ],
)
def test_decoding(action, ticket):
    run = act(action)
    assert first_ticket(run) == ticket
    assert not run.refused_orders


def test_an_invalid_distance_closes_the_side():
    assert act((1, 1, 1, 0, 0, 0), (1, 0, 1, 0, 0, 0), (0,) * 6).lots.tolist() == [1, 0, 0]


def test_a_stop_inside_the_spread_is_refused():
    assert act((1, 1, 0.010, 0, 0, 0)).refused_orders == {"stop inside the spread": 1}
    assert first_ticket(act((1, 1, 0.011, 0, 0, 0))) == (True, 1, 1.1101, 1.09999)


def test_an_open_ticket_keeps_its_stop_when_the_new_one_is_inside_the_spread():
    run = act((1, 1, 0.5, 0, 0, 0), (1, 1, 0.005, 0, 0, 0))
    assert exits(run) == [("end", 1.1, -10)]
    assert run.deals.details.stop[-1] == 1.0951


@pytest.mark.parametrize(
    ("side", "then", "stop", "target"),
    [
        (long, 1.101, 1.096, 1.106),
        (long, 1.099, 1.095, 1.104),
        (short, 1.099, 1.104, 1.094),
        (short, 1.101, 1.105, 1.096),
    ],
)
def test_the_stop_only_tightens_while_the_target_follows_the_price_both_ways(side, then, stop, target):
    details = run_wishes(make_market([1.1, then]), *[side(stop=500, target=500)] * 2).deals.details
    assert (details.stop[-1], details.target[-1]) == (stop, target)


def test_a_wish_inside_the_dead_zone_means_flat():
    wishes = [(lots, 1, 1, 0, 0, 0) for lots in (0.19, 0.21, 0.19, 0)]
    assert act(*wishes, dead_zone=0.2).lots.tolist() == [0, 0.21, 0, 0]


def test_a_change_below_the_rebalancing_step_is_skipped_but_an_entry_or_an_exit_is_not():
    wishes = [(lots, 1, 1, 0, 0, 0) for lots in (0.1, 0.24, 0.25, 0.11, 0.1, 0, 0)]
    assert act(*wishes, rebalance_step=0.15).lots.tolist() == [0.1, 0.1, 0.25, 0.25, 0.1, 0, 0]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        *(({"max_lots": lots}, "max_lots cannot be") for lots in (0.005, 501, np.nan)),
        *(({"max_stop_distance": distance}, "widest stop cannot be") for distance in (0.00001, 1e30, np.nan)),
    ],
)
def test_rules_under_which_nothing_could_trade_are_refused(rules, message):
    with pytest.raises(TradesimError, match=message):
        act((1, 1, 1, 0, 0, 0), **rules)


def inputs_seen(market, *wishes):
    actions, seen = actions_for(wishes), []

    def decide(step, vectors):
        seen.append(vectors[0].copy())
        return actions[step]

    play(Lineup(market, range(len(market.bars))), [0], len(wishes), wide_rules(market), decide)
    return seen


def test_the_account_vector_of_a_long_that_wins_and_is_halved():
    market = make_market([(1.100, 1.101, 1.100, 1.101), (1.101, 1.103, 1.101, 1.103), 1.103])
    first, second, third = inputs_seen(market, long(2), long(1), FLAT)
    assert first.tolist() == [0, 1, 0, 0, 0, 0, 0, 0]
    # 200 floating and one hour old, so the discount takes a tenth. Then 100 banked, and 300 two hours old.
    assert second == pytest.approx([0, 1.02, 0.02, 2, 0, 0.02, 0, 0.018])
    assert third == pytest.approx([0.01, 1.04, 200 / 10_200, 1, 0, 0.03, 0, 0.024])


def test_the_account_vector_of_a_losing_short_leaves_swap_out_of_the_floating_profit():
    market = make_market([1.100, 1.101, 1.101], start="2024-01-09 23:00", swap=(0, -5))
    assert inputs_seen(market, short(), short(), FLAT)[2] == pytest.approx([0, 0.9895, -0.0105, 0, 1, 0, -0.01, -0.012])


def test_the_account_vector_stays_finite_when_nothing_is_left():
    seen = inputs_seen(make_market([1.10, 1.08, 1.08, 1.08], deposit=2_000), long(), FLAT, FLAT, FLAT)
    assert seen[2][0] == -1
    assert np.isfinite(seen).all()
