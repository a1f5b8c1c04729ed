"""A small, seeded version of benchmarks/learning.py: it fails if an agent stops learning."""

import pytest
import torch

from support.learning import needs_gpu
from tradesim.agents import find_agent
from tradesim.studies.planted import Exam, oracle_sides
from tradesim.training.trainer import train_policy

DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def examined(agent, rule, device="cpu", bars=12_000):
    exam, kind = Exam.of(rule, 11, bars, test_bars=3_000), find_agent(agent)
    settings = kind.settings("default", {"rounds": 2})
    policy = train_policy(exam.market, exam.training, kind, settings, 0, torch.device(device))
    return exam, policy, policy.test(exam.market, exam.test).run


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("agent", ["bac", "smac"])
@pytest.mark.parametrize(("rule", "least_score"), [("momentum", 0.7), ("hours", 0.5)])
def test_the_agent_learns_a_planted_rule(agent, rule, least_score, device):
    exam, _, run = examined(agent, rule, device)
    assert exam.score(run) >= least_score


@pytest.mark.parametrize("agent", ["bac", "smac"])
def test_with_no_edge_the_agent_stays_out(agent):
    exam, policy, run = examined(agent, "none")
    assert run.spread_paid <= exam.random_run(policy.rules, 0).spread_paid / 5


def test_a_short_span_is_learned_from_and_not_memorised():
    exam, _, run = examined("bac", "momentum", bars=2_500)
    assert exam.score(run) >= 0.7
    exam, policy, _ = examined("bac", "none", bars=2_500)
    assert policy.test(exam.market, exam.training).run.balance[-1] < 15_000  # Memorising makes ten times the deposit.


def test_the_oracle_turns_only_when_the_move_pays_for_it():
    assert oracle_sides(torch.tensor([3.0, 6, -4, -6, 0]).numpy(), spread_points=10) == [0, 1, 1, -1, -1]


def test_the_oracle_earns_what_the_hours_rule_promises():
    # Ten bars a day drift 25 points, and two turns cost 10 each. The noise has a standard deviation of 7,750.
    assert Exam.of("hours", seed=11).oracle_profit == pytest.approx(250 * (250 - 20), abs=3 * 7_750)
