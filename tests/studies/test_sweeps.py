"""Sweeping a whole grid."""

import numpy as np
import pytest

import tradesim
from support.baskets import tables
from support.learning import planted_market
from support.strategies import MovingAverageCross
from tradesim.evidence.studies.sweeps import grid_evidence, overfitting, plateau_scores, superiority_p_value
from tradesim.market.synthetic import plant

GRID = {"strategy": "ma-cross", "vary": {"fast": "1..3", "slow": "3..9:2"}, "trials": "all"}


@pytest.fixture(scope="module")
def market():
    return planted_market(plant("momentum", 3_000, seed=3).bars)


def test_a_plateau_beats_a_lone_peak():
    scores = np.array([0, 9, 0, 0, 6, 7, 6, np.nan, 0.0])
    smooth = plateau_scores([{"period": 10 * place} for place in range(9)], scores)
    # The median of 3 stands in for the failed cell, and for those past the edges.
    assert np.array_equal(smooth, [3, 4.5, 2.25, 1.5, 4.75, 6.5, 5.5, np.nan, 1.5], equal_nan=True)
    assert plateau_scores([{"kind": word} for word in "abc"], np.array([0, 9, 0.0])).tolist() == [0, 9, 0]


def test_cells_that_are_alike_are_no_further_chances_and_others_are():
    random = np.random.default_rng(1)
    good = random.normal(size=240)
    good += 2.5 / 240**0.5 - good.mean()
    alone, copied = (superiority_p_value(np.tile(good, (count, 1)), 0) for count in (1, 500))
    assert alone == copied < 0.02
    assert superiority_p_value(np.vstack([good, random.normal(size=(499, 240))]), 0) > 0.5


def test_the_best_of_worthless_cells_passes_about_one_time_in_twenty():
    random, passed = np.random.default_rng(2), []
    for _ in range(200):
        gains = random.standard_t(4, 60) * np.sign(random.normal(size=(20, 60)).cumsum(axis=0))
        passed.append(superiority_p_value(gains, gains.sum(axis=1).argmax()) < 0.05)
    assert 0.01 < np.mean(passed) < 0.08


def test_a_gain_that_is_only_the_drift_does_not_pass():
    gains = np.random.default_rng(3).normal(size=(5, 2, 240)) + np.array([1, 0])[:, None]
    assert grid_evidence(gains, 0).p_value > 0.05


def test_overfitting_is_nil_for_a_real_leader_and_certain_for_one_that_turns():
    noise = np.random.default_rng(4).normal(size=(10, 240))
    assert overfitting(noise + np.eye(10, 1)) == 0
    assert overfitting(noise - noise.mean(axis=1, keepdims=True)) > 0.95


@pytest.mark.parametrize(
    ("objective", "figure"),
    [("net-profit", "total_net_profit"), ("profit-factor", "profit_factor"), ("recovery-factor", "recovery_factor")],
)
def test_a_cell_scores_what_its_backtest_shows(market, objective, figure):
    study = tradesim.tune(market, **GRID, objective=objective, end="2030-01-01")
    assert [trial.state for trial in study.trials].count("failed") == 1
    for trial in study.trials[:3]:
        metrics = tradesim.backtest(market, strategy="ma-cross", settings=trial.values).metrics
        assert trial.score == pytest.approx(getattr(metrics, figure))


def fewest_trades(metrics):
    return -metrics.total_trades


def test_your_own_objective_picks_in_a_tuning_and_in_a_walk_forward(market):
    assert tradesim.tune(market, **GRID, objective=fewest_trades).peak.values == {"fast": 3, "slow": 9}
    walk = tradesim.walk_forward(market, strategy="ma-cross", vary={"fast": "1,9"}, objective=fewest_trades, folds=2)
    assert [fold.chosen for fold in walk.seeds[0].folds] == [{"fast": 9}] * 2


def test_a_planted_edge_is_called_one_and_a_repeat_adds_no_trials(market):
    first, again = (tradesim.tune(market, **GRID) for _ in range(2))
    assert first.verdict == again.verdict
    assert first.is_edge
    assert first.trials_counted == again.trials_counted == 11
    tested = tradesim.backtest(market, strategy="ma-cross", settings=first.settings)
    assert tested.in_sample
    assert tested.backtest.other_trials >= 10


def test_processes_and_a_backtrader_strategy_give_the_same_scores():
    frames = tables(500)
    studies = [tradesim.tune(frames, **GRID | change) for change in ({}, {"jobs": 2}, {"strategy": MovingAverageCross})]
    one, two, three = ([trial.score for trial in study.trials] for study in studies)
    assert one == two == three


def test_an_agents_grid_is_swept_too(market):
    study = tradesim.tune(market, "linear", vary={"dead_zone": "0.1,0.9"}, trials="all")
    assert len({trial.score for trial in study.trials}) == 2
    assert study.grid.p_value < 0.05
