"""Recorded spreads that a server made up, and fixed ones that an account really pays."""

import numpy as np
import pytest

from support.markets import make_bars, make_market
from tradesim.market.placeholders import placeholder_remarks

WEEK_BARS = 168
COUNT = 12 * WEEK_BARS


def charged(recorded, spread="default"):
    """On a market that never closes, and so never widens."""
    return make_market([1.1] * COUNT, recorded=recorded, spread=spread).tape["spread"]


def with_placeholder(usual, placeholder):
    recorded = usual + np.arange(COUNT) % 3 - 1
    recorded[3 * WEEK_BARS + 7 : 8 * WEEK_BARS + 50] = placeholder
    return recorded


@pytest.mark.parametrize(("usual", "placeholder", "paid"), [(4, 50, {10}), (200, 900, {199, 200, 201})])
def test_a_placeholder_gives_way_to_the_typical_spread_or_the_files_usual_one(usual, placeholder, paid):
    assert set(charged(with_placeholder(usual, placeholder))) == paid


def test_the_recorded_spread_that_is_asked_for_is_charged_as_it_stands():
    assert charged(with_placeholder(4, 50), "recorded").max() == 50


@pytest.mark.parametrize(("constant", "paid"), [(20, 20), (30, 30), (50, 10)])
def test_one_spread_throughout_is_a_fixed_one_unless_no_broker_charges_so_much(constant, paid):
    assert set(charged(constant)) == {paid}
    remarks = list(placeholder_remarks(make_bars([1.1] * COUNT, spread=constant, symbol="EURUSD")))
    assert len(remarks) == (paid != constant)


def test_a_steady_stretch_near_the_files_other_spreads_is_real():
    assert charged(with_placeholder(20, 30)).max() == 30
