"""A small, seeded version of benchmarks/learning.py: it fails if an agent stops learning."""

import pytest
import torch
from exams import Exam, oracle_sides

from support.learning import needs_gpu
from tradesim.agents import find_agent
from tradesim.training.trainer import train_policy

DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


@pytest.fixture(autouse=True)
def _made_up_noise(monkeypatch):
    monkeypatch.delenv("TRADESIM_TEST_DATA", raising=False)


def learned(agent, exam, device="cpu", recipe="default"):
    kind = find_agent(agent)
    settings = kind.settings(recipe, {} if agent == "linear" else {"rounds": 2})
    return train_policy(exam.market, exam.training, kind, settings, 0, torch.device(device))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("agent", ["bac", "smac", "linear"])
def test_the_agent_learns_a_faint_rule(agent, device):
    exam = Exam.faint("slow reversal", 11, test_bars=4_000)
    assert exam.faint_score(learned(agent, exam, device).test(exam.market, exam.test).run) >= 0.7


@pytest.mark.parametrize("agent", ["bac", "smac", "linear"])
def test_with_no_edge_the_agent_stays_out(agent):
    exam = Exam.faint("no edge", 11, 12_000, 3_000)
    assert exam.yearly_spreads_pct(learned(agent, exam).test(exam.market, exam.test).run) < 1


@pytest.mark.parametrize(
    ("agent", "recipe", "rule", "bars"),
    [
        ("bac", "default", "momentum", 2_500),
        ("smac", "default", "hours", 12_000),
        ("bac", "classic", "momentum", 2_500),
    ],
)
def test_the_agent_learns_a_strong_rule(agent, recipe, rule, bars):
    exam = Exam.of(rule, 11, bars, 3_000)
    assert exam.score(learned(agent, exam, recipe=recipe)) >= 0.7


@pytest.mark.parametrize("recipe", ["default", "classic"])
def test_a_short_span_is_not_memorised(recipe):
    exam = Exam.of("none", 11, 2_500, 100)
    assert learned("bac", exam, recipe=recipe).test(exam.market, exam.training).run.balance[-1] < 15_000


def test_the_oracle_turns_only_when_the_move_pays_for_it():
    assert oracle_sides(torch.tensor([3.0, 6, -4, -6, 0]).numpy(), spread_points=10) == [0, 1, 1, -1, -1]


def test_the_oracle_earns_what_the_hours_rule_promises():
    # Ten bars a day drift 25 points, and two turns cost 10 each. The noise has a standard deviation of 7,750.
    assert Exam.of("hours", seed=11).oracle_profit == pytest.approx(250 * (250 - 20), abs=3 * 7_750)
