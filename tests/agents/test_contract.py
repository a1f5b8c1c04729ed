"""What every agent must do, built in or not. To hold your own to it, add its name to AGENTS."""

from pathlib import Path

import numpy as np
import pytest
import torch
from exams import Exam

import tradesim
from support.learning import BRIEF, SPAN, brief_trainer, flat_weights, planted_market, trained
from tradesim.agents import find_agent
from tradesim.jobs.context import Context
from tradesim.jobs.export import export, recorded_test
from tradesim.jobs.models import stored_model
from tradesim.strategies.adapter import run_agent
from tradesim.training.devices import CPU
from tradesim.training.export.graph import run_onnx
from tradesim.training.trainer import train_policy

AGENTS = {"bac": "bac", "smac": "smac", "example": f"{Path(__file__).parents[2] / 'examples/own_agent.py'}:Greedy"}
TEST = range(SPAN.stop, 800)
EAGER = {"dead_zone": 0, "rebalance_step": 0}
"""So that networks this untrained still trade."""


@pytest.fixture(params=AGENTS.values(), ids=AGENTS)
def agent(request):
    return request.param


def test_a_seed_fixes_the_training_and_leaves_the_callers_random_numbers_alone(agent):
    torch.manual_seed(5)
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first = flat_weights(trained(agent, seed=1).learner)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads
    torch.manual_seed(6)
    assert np.array_equal(first, flat_weights(trained(agent, seed=1).learner))
    assert not np.array_equal(first, flat_weights(trained(agent, seed=2).learner))


def test_a_restored_trainer_goes_on_as_an_unbroken_one(agent):
    stopped, resumed = brief_trainer(agent), brief_trainer(agent)
    list(stopped.run_round())
    resumed.restore(stopped.state(), stopped.rounds_done, stopped.checkpoints)
    list(resumed.run_round())
    unbroken = trained(agent)
    assert np.array_equal(flat_weights(resumed.learner), flat_weights(unbroken.learner))
    assert np.array_equal(flat_weights(resumed.best_actor), flat_weights(unbroken.best_actor))


def test_it_collects_trains_loads_and_exports_as_one_policy(agent, tmp_path):
    market = planted_market()
    assert tradesim.collect(market, 3, agent=agent, settings=EAGER).player == "random"
    model = tradesim.train(market, agent, settings=BRIEF | EAGER)
    assert tradesim.collect(market, 3, agent=agent).player == model.id

    inputs, actions = recorded_test(model.policy, market, TEST)
    loaded = stored_model(Context.of(market, {}), agent, model.id, {})
    assert np.array_equal(loaded.policy.test(market, TEST).actions, actions)
    assert actions.std(axis=0).min() > 1e-3
    exported = export(market, agent, out=tmp_path).onnx_file.read_bytes()
    assert np.abs(run_onnx(exported, inputs) - actions).max() <= 1e-5


def test_both_engines_deal_alike(agent):
    policy, market = trained(agent, **EAGER).policy, planted_market()
    batch, cerebro = policy.test(market, TEST).run, policy.test(market, TEST, engine=run_agent).run
    assert len(batch.deals) > 10
    assert np.array_equal(batch.deals.price, cerebro.deals.price)
    assert np.array_equal(batch.equity, cerebro.equity)


def test_it_learns_a_plain_rule_quickly(agent):
    exam, kind = Exam.of(lambda past, t: 0.6 * past.moves[t - 1], 3, 2_000, 1_000), find_agent(agent)
    quick = {"rounds": 1, "round_updates": 300, "first_passes": 24, "window_bars": 2, "batch_size": 128}
    policy = train_policy(exam.market, exam.training, kind, kind.settings("default", quick), 0, CPU)
    assert exam.score(policy) > 0.4
