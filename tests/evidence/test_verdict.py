from dataclasses import replace

import pytest

from support.calibration import MONTH, planted_market, play
from support.markets import FLAT, make_market, run_wishes
from tradesim.evidence.assess import assess
from tradesim.evidence.record import Interval, Profit
from tradesim.evidence.verdict import p_text, verdict

LOSS = Profit(-1, -0.01)


@pytest.fixture(scope="module")
def say():
    """The verdict on a sound test with p = 0.01, after some changes."""
    market = planted_market("momentum", 3 * MONTH, 0)
    run = play(market, "momentum", 0)
    evidence = assess(market, range(3 * MONTH), run)

    def say(in_sample=False, other_trials=0, as_good=4, run_changes=lambda run: {}, **changes):
        sound = {
            "p_value": 0.01,
            "timing_p_value": 0.0001,
            "random_traders": replace(evidence.random_traders, as_good=as_good),
            "at_double_costs": Profit(1, 0.01),
            "return_pct_interval": Interval(1, 2),
        }
        changed = replace(evidence, **sound | changes), replace(run, **run_changes(run))
        return verdict(*changed, in_sample=in_sample, other_trials=other_trials)

    return say


def test_a_sound_test_is_evidence(say):
    assert say() == (
        "Evidence of an edge: luck hardly explains the timing (p = 0.010), and the profit survives twice the costs; "
        "no other model or strategy in this workspace was tested on these bars."
    )


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"in_sample": True}, "the test is in-sample"),
        ({"p_value": 0.05}, "luck could explain the result (p = 0.050)"),
        ({"turnovers": 11.0}, "the test is too short (11 full-size trades, under 30)"),
        ({"run_changes": lambda run: {"time": run.time[:99]}}, "the test is too short (99 bars, under 100)"),
        ({"run_changes": lambda run: {"time": run.time[:120]}}, "the test is too short (5 whole days, under 20)"),
        ({"run_changes": lambda run: {"balance": 0 * run.balance}}, "it loses money"),
        ({"other_trials": 5}, "luck could explain the best of so many trials (p = 0.010 alone, p = 0.060 among them)"),
    ],
)
def test_one_fault_is_enough(say, changes, reason):
    assert say(**changes).startswith(f"No evidence of an edge: {reason};")


def test_every_fault_is_named(say):
    assert say(in_sample=True, turnovers=1.0, p_value=0.3, other_trials=2) == (
        "No evidence of an edge: the test is in-sample, the test is too short (1 full-size trade, under 30), and luck "
        "could explain the result (p = 0.30); 2 other models or strategies in this workspace were tested on these bars."
    )


@pytest.mark.parametrize(
    ("changes", "doubt"),
    [
        ({"at_double_costs": LOSS}, "but the profit is gone at twice the costs;"),
        ({"at_default_spread": LOSS}, "but the profit is gone at the symbol's default spread;"),
        ({"return_pct_interval": Interval(-1, 9)}, "but a loss is within the return's interval;"),
    ],
)
def test_a_fragile_profit_is_not_called_an_edge(say, changes, doubt):
    assert say(**changes).startswith("Not a safe edge")
    assert doubt in say(**changes)


def test_a_trader_that_beats_every_copy_can_outlast_many_trials(say):
    assert say(as_good=0, p_value=0.002, other_trials=99).startswith(
        "Evidence of an edge: luck hardly explains the timing (p = 0.010, allowing for the other trials)"
    )
    assert say(as_good=0, p_value=0.002, other_trials=599).startswith("No evidence")


def test_no_trades():
    market = make_market([1.1])
    run = run_wishes(market, FLAT)
    assert verdict(assess(market, range(1), run), run, in_sample=True, other_trials=1) == (
        "Nothing to judge: the test is in-sample, and no trades were made; "
        "1 other model or strategy in this workspace was tested on these bars."
    )


def test_p_is_rounded_up():
    assert [p_text(p) for p in (1e-9, 0.0121, 0.301, 1.0)] == ["p < 0.001", "p = 0.013", "p = 0.31", "p = 1.00"]
