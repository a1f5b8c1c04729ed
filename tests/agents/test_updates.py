"""Every mechanism reaches the update, and the update has the shape that the method gives it."""

import copy
from functools import cache

import numpy as np
import pytest
import torch

from support.learning import brief_trainer, flat_weights, trained
from tradesim.training.memory import Memory

AGENTS = ["bac", "smac"]


@cache
def actor_after_training(agent, **settings):
    settings = ({"warm_up_updates": 2} if agent == "smac" else {"round_updates": 20}) | settings
    return flat_weights(trained(agent, **settings).learner.actor)


def learner_and_batch(agent, **settings):
    trainer = brief_trainer(agent, **settings)
    memory = Memory(trainer._inputs, trainer._rewards, trainer._collect())
    trainer.learner.begin_round(memory)
    return trainer.learner, memory.sample(32)


def gradients(learner, batch):
    """Of one update, by parameter name, from a fixed stream of random numbers."""
    learner = copy.deepcopy(learner)
    torch.manual_seed(0)
    learner.update(batch, learner.make_optimiser())
    return {name: weight.grad for name, weight in learner.named_parameters() if weight.grad is not None}


# Each change leaves the random numbers as they were, so a mechanism that did nothing would give equal weights.
@pytest.mark.parametrize(
    ("agent", "setting", "value"),
    [
        ("bac", "behaviour_bonus", 0),
        ("bac", "adaptive_temperature", False),
        ("bac", "move_forecast", 2),
        ("bac", "input_rent", 1),
        ("bac", "caution", 1),
        ("bac", "idle_penalty", 0),
        ("bac", "target_rate", 1),
        ("smac", "cagrad_radius", 0),
        ("smac", "neighbour_weight", 0),
        ("smac", "novelty_reward", 0),
        ("smac", "entropy_reward", 0),
        ("smac", "account_forecast", False),
        ("smac", "warm_up_updates", 100),
        ("smac", "balance_reward", 0),
        ("smac", "latent_divergence", 0),
    ],
)
def test_the_mechanism_changes_what_the_actor_learns(agent, setting, value):
    assert not np.array_equal(actor_after_training(agent, **{setting: value}), actor_after_training(agent))


@pytest.mark.parametrize("agent", AGENTS)
def test_a_setting_that_plays_no_part_changes_nothing(agent):
    assert np.array_equal(actor_after_training(agent, own_passes=999), actor_after_training(agent))


def test_bacs_bonus_raises_what_its_critics_aim_at():
    learner, batch = learner_and_batch("bac", behaviour_bonus=0)
    rewarded = copy.deepcopy(learner)
    rewarded.settings = learner.settings.model_copy(update={"behaviour_bonus": 1})
    plain, raised = (gradients(one, batch)["critics.rest.1.bias"] for one in (learner, rewarded))
    assert (raised < plain).all()


def test_smacs_novelty_and_entropy_are_rewards_in_their_own_channels():
    learner, batch = learner_and_batch("smac", warm_up_updates=100)  # So the target critics count for nothing.
    with torch.no_grad():
        target = learner.target(batch, batch.action[learner.studied])
    assert (target[learner.measured, 3:] > 0).all()
    assert torch.equal(target[:32, :3], learner.money_rewards(batch))


def test_marginal_q_steers_the_actor_alone():
    plain, batch = learner_and_batch("smac")
    marginal = copy.deepcopy(plain)
    marginal.settings = plain.settings.model_copy(update={"marginal_q": True})
    before, after = gradients(plain, batch), gradients(marginal, batch)
    assert not torch.allclose(before["actor.head.1.weight"], after["actor.head.1.weight"])
    assert torch.equal(before["critics.first.weight"], after["critics.first.weight"])


def test_the_nested_bound_pushes_the_latents_variance():
    def variance_gradient(weight):
        torch.manual_seed(1)
        learner, batch = learner_and_batch("smac", entropy_estimate="nested", entropy_reward=weight, discount=0)
        return gradients(learner, batch)["actor.market_join.bias"][learner.settings.latent_size :]

    assert not torch.allclose(variance_gradient(0), variance_gradient(1))


def test_smac_without_its_latent_node_has_a_fixed_latent():
    for latent_node in (True, False):
        learner, batch = learner_and_batch("smac", latent_node=latent_node)
        code = learner.actor.encode(batch.market)
        first, second = (learner.actor.latent(code, batch.account, sample=True) for _ in range(2))
        assert torch.equal(first, second) != latent_node
    assert np.isfinite(actor_after_training("smac", latent_node=False)).all()


def test_a_deterministic_bac_samples_its_mean():
    for stochastic in (True, False):
        learner, batch = learner_and_batch("bac", stochastic_actor=stochastic)
        code = learner.actor.encode(batch.market)
        drawn, mean = (learner.actor.act(code, batch.account, sample) for sample in (True, False))
        assert torch.equal(drawn, mean) != stochastic
    assert np.isfinite(actor_after_training("bac", stochastic_actor=False)).all()


@pytest.mark.parametrize("agent", AGENTS)
def test_the_actor_follows_only_the_critic_with_the_lower_recent_error(agent):
    learner, batch = learner_and_batch(agent)
    learner.recent_error.copy_(torch.tensor([100.0, 0.0]))
    usual = gradients(learner, batch)["actor.head.1.weight"]
    for twin, matters in ((0, False), (1, True)):
        changed = copy.deepcopy(learner)
        changed.critics.first.weight.data[twin] *= 2
        assert torch.equal(gradients(changed, batch)["actor.head.1.weight"], usual) != matters


@pytest.mark.parametrize("agent", AGENTS)
def test_ruin_is_terminal_and_running_out_of_bars_is_not(agent):
    learner, batch = learner_and_batch(agent, **({"warm_up_updates": 0} if agent == "smac" else {}))
    optimist = copy.deepcopy(learner)
    optimist.targets.rest.layers[-1].bias.data += 5
    for alive, bootstraps in ((0.0, False), (1.0, True)):
        steps = batch._replace(alive=torch.full_like(batch.alive, alive))
        ours, theirs = (gradients(one, steps)["critics.first.weight"] for one in (learner, optimist))
        assert torch.equal(ours, theirs) != bootstraps


@pytest.mark.parametrize("agent", AGENTS)
def test_targets_trail_the_critics_at_the_target_rate(agent):
    learner, batch = learner_and_batch(agent, target_rate=0.25)
    before = flat_weights(learner.targets)
    learner.update(batch, learner.make_optimiser())
    assert flat_weights(learner.targets) == pytest.approx(
        0.75 * before + 0.25 * flat_weights(learner.critics), abs=1e-6
    )


def test_money_rewards_are_in_units_of_a_bars_risk():
    learner, batch = learner_and_batch("smac", recipe="classic", balance_reward=0.5, equity_reward=1, idle_penalty=0.1)
    steps = batch._replace(
        before=torch.tensor([[1_000.0, 1_020, 0.5, 20, 0]] * 2),
        after=torch.tensor([[1_000.0, 1_045, 0.5, 45, 0], [1_010, 1_010, 0, 0, 0]]),
        bar_risk=torch.tensor([50.0, 50.0]),
        largest_lots=torch.ones(2),
        lot_range=torch.tensor([150.0, 150.0]),
    )
    assert learner.money_rewards(steps).flatten().tolist() == pytest.approx([0, 0.5, 0, 0.1, -0.2, -0.3])


@pytest.mark.parametrize(("agent", "features", "latent"), [("bac", 179 * 8, 256), ("smac", 9 * 8, 512)])
def test_the_article_recipe_has_the_articles_sizes(agent, features, latent):
    learner, batch = learner_and_batch(
        agent, recipe="article", first_passes=2, **({"table_steps": 256} if agent == "smac" else {})
    )
    assert learner.actor.encoder.convolutions.outputs == features
    assert learner.actor.latent(learner.actor.encode(batch.market), batch.account, True).shape == (32, latent)
    assert all(gradient.isfinite().all() for gradient in gradients(learner, batch).values())
