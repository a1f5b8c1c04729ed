"""Which result is better, and whether that is real."""

from types import SimpleNamespace

import numpy as np
import pytest

import tradesim
from tradesim.evidence.lead import lead_of


def run_of(gains, first=0):
    return SimpleNamespace(
        time=3_600 * (first + np.arange(len(gains))), timeframe_seconds=3_600, equity=10_000 + gains.cumsum()
    )


@pytest.mark.parametrize("count", [2, 5])
def test_equals_seldom_have_a_leader(count):
    random, alarms = np.random.default_rng(count), []
    for _ in range(400):
        moves = random.standard_t(3, 600) * np.exp(random.normal(0, 0.05, 600).cumsum())
        positions = np.sign(random.normal(size=(count, 30))).repeat(20, axis=1) * random.uniform(1, 3, (count, 1))
        alarms.append(lead_of([run_of(one * moves) for one in positions]).p_value < 0.05)
    assert np.mean(alarms) <= 0.065


def test_pairing_finds_a_small_steady_lead_and_size_is_none():
    gains = np.random.default_rng(0).normal(0.02, 1, 2_000)
    assert lead_of([run_of(gains), run_of(gains[500:] + 0.02, 500)])[::3] == (1, 1_500)
    assert lead_of([run_of(gains), run_of(gains + 0.02)]).p_value < 0.001
    assert lead_of([run_of(gains), run_of(2 * gains)]).p_value > 0.05
    assert lead_of([run_of(gains), run_of(gains, 1_990)]) is None


def test_a_comparison_opens_with_its_leader_named_by_what_differs(capsys):
    results = [tradesim.backtest(strategy="ma-cross", settings={"fast": 1, "slow": slow}) for slow in (200, 2)]
    compared = tradesim.compare(*results)
    assert compared.to_dict()["lead"]["best"] == results[1].id
    assert compared.conclusion.startswith("ma-cross slow=2 did best")
    assert "luck hardly explains its lead over ma-cross slow=200" in compared.conclusion
    compared.show()
    shown = capsys.readouterr().out
    assert shown.index("[VERDICT]") < shown.index("Figures")
