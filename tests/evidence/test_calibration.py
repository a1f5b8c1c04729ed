"""A quick form of benchmarks/evidence.py."""

import numpy as np
import pytest

from support.calibration import MONTH, NO_EDGE, false_alarms, no_edge_market, planted_market, play, rollover_trade
from tradesim.evidence.assess import assess
from tradesim.evidence.verdict import verdict


@pytest.fixture(scope="module")
def no_edge_markets():
    return [no_edge_market(kind, MONTH, seed) for kind in NO_EDGE for seed in range(100)]


@pytest.mark.parametrize(
    "policy",
    ["momentum", "slow crossover", "grid", "long-biased", "fixed hours", "avoids the rollover", "tight target"],
)
def test_luck_is_seldom_taken_for_skill(no_edge_markets, policy):
    assert len(false_alarms(no_edge_markets, policy)) <= 0.08 * len(no_edge_markets)


@pytest.mark.parametrize(
    ("rule", "policy"), [("momentum", "momentum"), ("momentum", "momentum, stops"), ("hours", "fixed hours")]
)
def test_a_planted_edge_is_found(rule, policy):
    markets = [planted_market(rule, 2 * MONTH, seed) for seed in range(20)]
    found = [assess(market, range(2 * MONTH), play(market, policy, 0)).p_value < 0.05 for market in markets]
    assert np.mean(found) >= 0.9


def test_the_rollover_trade_shows_as_an_artefact_of_costs(real_data):
    file = real_data / "bars" / "EURUSD_H1_mt5_2015_2023.csv"
    market, span, run = rollover_trade(file, "recorded")
    evidence, at_default = assess(market, span, run), rollover_trade(file, "default")[2]
    assert evidence.at_default_spread.net_profit == pytest.approx(at_default.balance[-1] - 10_000)
    assert evidence.at_default_spread.net_profit < 0 < sum(evidence.profit_by_hour[:2])
    assert "gone at the symbol's default spread" in verdict(evidence, run, in_sample=False, other_trials=0)
