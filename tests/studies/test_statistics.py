import math

import numpy as np
import pytest

from tradesim.evidence.studies.statistics import (
    deflated_sharpe,
    expected_best,
    interquartile_mean,
    majority_p_value,
    probabilistic_sharpe,
    sharpe_per_bar,
)


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    assert interquartile_mean([100, 1, 3, 2, -50]).mean == 2
    assert interquartile_mean([1, 2, 3, 4, 6, 7, 8, 900]).mean == 5
    assert interquartile_mean([1, 2]) == (1.5, None, None)


def test_the_interval_of_five_seeds_covers_the_truth_nine_times_in_ten():
    middles = [interquartile_mean(values) for values in np.random.default_rng(0).normal(size=(400, 5)).tolist()]
    assert np.mean([middle.low <= 0 <= middle.high for middle in middles]) >= 0.9


def test_a_lucky_minority_of_seeds_does_not_carry_the_p_value():
    assert majority_p_value([0.001, 0.002, 0.3, 0.4, 0.5]) == pytest.approx(0.3 * 5 / 3)
    assert majority_p_value([0.002, 0.002, 0.9]) == pytest.approx(0.003)
    assert majority_p_value([0.04]) == 0.04


def test_the_sharpe_ratio_of_a_few_changes():
    assert sharpe_per_bar(np.array([1.0, 3, 5])) == 1.5
    assert sharpe_per_bar(np.zeros(9)) == 0


@pytest.mark.parametrize("trials", [10, 40, 1_000])
def test_the_expected_best_is_that_of_a_simulation(trials):
    simulated = np.random.default_rng(0).normal(size=(4_000, trials)).max(axis=1).mean()
    assert expected_best(trials) == pytest.approx(simulated, abs=0.06)


@pytest.mark.parametrize(("trials", "confidence"), [(100, 0.9004), (46, 0.9505)])
def test_a_worked_deflated_sharpe_ratio(trials, confidence):
    """A yearly Sharpe of 2.5 over 1,250 days, with skewness -3 and kurtosis 10, among trials of variance 1/2."""
    benchmark = math.sqrt(0.5 / 250) * expected_best(trials)
    assert probabilistic_sharpe(2.5 / math.sqrt(250), benchmark, 1_250, -3, 10) == pytest.approx(confidence, abs=1e-4)


def confidence_in_the_best(changes):
    scores = [sharpe_per_bar(trial) for trial in changes]
    return deflated_sharpe(changes[np.argmax(scores)], scores, len(scores)).probability


@pytest.mark.parametrize("likeness", [0, 0.95])
def test_the_best_of_many_worthless_trials_is_seldom_believed(likeness):
    random = np.random.default_rng(0)

    def trials():
        return likeness * random.standard_t(4, 500) + (1 - likeness) * random.standard_t(4, (50, 500))

    assert np.mean([confidence_in_the_best(trials()) >= 0.95 for _ in range(200)]) <= 0.02


def test_one_good_trial_among_many_is_believed():
    random, edge = np.random.default_rng(0), np.eye(50)[:, :1] * 0.15
    assert np.mean([confidence_in_the_best(edge + random.normal(size=(50, 2_000))) >= 0.95 for _ in range(50)]) >= 0.9


def test_a_few_lucky_wins_get_no_credit_for_their_skew():
    changes = np.append(np.zeros(997), [10.0, 10, 10])
    # A Sharpe of 0.0548 on 1,000 bars is 1.73 standard errors. Its skew of 18 would make that more than 3.
    assert deflated_sharpe(changes, [0.0548], 1).probability == pytest.approx(0.958, abs=0.001)
