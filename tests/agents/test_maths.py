"""Each mechanism's arithmetic, against worked values and closed forms."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from torch import tensor
from torch.distributions import Normal, SigmoidTransform, TransformedDistribution

from tradesim.account.actions import ActionRules
from tradesim.agents import bac, smac
from tradesim.agents.account_forecast import forecast_account
from tradesim.agents.bac import Autoencoder, Temperature
from tradesim.agents.cagrad import cagrad
from tradesim.agents.entropy import log_mean_exp, nested_entropy, nuclear_diversity
from tradesim.agents.gaussians import Gaussian, squash_log_slope
from tradesim.agents.layers import Convolutions, Stack
from tradesim.agents.neighbours import NeighbourTable, neighbour_reward
from tradesim.agents.networks import position_terms
from tradesim.training.devices import products


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_bacs_target_is_the_reward_plus_the_lower_twin_and_the_bonus():
    twins, unfamiliarity = tensor([[2.0, 7, 1], [3, 5, 9]]), tensor([1.0, 2, 4])
    target = bac.critic_target(tensor([1.0, -1, 3]), tensor([1.0, 1, 0]), twins, unfamiliarity, bonus=0.4, discount=0.5)
    assert target.tolist() == pytest.approx([1 + 0.5 * (2 + 0.1), -1 + 0.5 * (5 + 0.2), 3])


def test_smacs_target_takes_the_twin_with_the_lower_sum_and_adds_novelty_now_and_entropy_later():
    money, novelty, entropy = tensor([[1.0, 2, -1]] * 3), tensor([0.3] * 3), tensor([0.8] * 3)
    low, high = [9.0, 0, 0, 0, 0], [2.0, 2, 2, 2, 2]
    twins = tensor([[low, high, low], [high, low, high]])
    target = smac.critic_target(money, novelty, entropy, tensor([1.0, 1, 0]), twins, discount=0.5)
    alive = [1 + 4.5, 2, -1, 0.3, 0.4]
    assert target.flatten().tolist() == pytest.approx([*alive, *alive, 1, 2, -1, 0.3, 0])


def test_autoencoder_error_is_the_mean_squared_miss():
    autoencoder = Autoencoder(2, (3, 1))
    for weight in autoencoder.parameters():
        weight.data.zero_()
    assert autoencoder(tensor([[3.0, 4.0], [0.0, 0.0]])).tolist() == [12.5, 0.0]


def test_autoencoder_finds_unfamiliar_behaviour_harder():
    autoencoder = Autoencoder(8, (8, 2))
    optimiser = torch.optim.Adam(autoencoder.parameters(), 0.01)
    usual = torch.randn(256, 1) * torch.ones(8)
    for _ in range(150):
        optimiser.zero_grad()
        autoencoder(usual).mean().backward()
        optimiser.step()
    assert autoencoder(torch.randn(256, 8)).mean() > 5 * autoencoder(usual).mean()


def test_temperature_follows_the_smoothed_errors_place_in_its_range():
    temperature = Temperature()
    temperature.observe(tensor(1.0))
    assert temperature() == 0.5  # No range yet.
    temperature.observe(tensor(101.0))  # Smoothed to 2: the highest.
    assert temperature() == pytest.approx(1 / (1 + math.exp(10)), rel=1e-3)
    temperature.observe(tensor(-48.0))  # Smoothed to 1.5: half way.
    assert temperature() == pytest.approx(1 / (1 + math.exp(5)), rel=1e-3)


def test_temperature_forgets_an_old_extreme():
    temperature = Temperature()
    for error in [0.1, *[5.0] * 1_000, *[4.0] * 100]:
        temperature.observe(tensor(error))
    assert temperature() == 0.5  # The error is the lowest in the window, though far above the first.


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        ([0.1] * 5, [0.024] * 5),
        ([0.02, -0.01, -0.001, 0.3, 0.2], [0.00652, -0.00358, -0.00035, 0.06986, 0.04969]),
        ([0.0] * 5, [0.0] * 5),
    ],
)
def test_cagrad_gives_the_worked_values(errors, expected):
    assert cagrad(tensor([errors], dtype=torch.float64), 0.5, 15)[0].tolist() == pytest.approx(expected, abs=1e-5)


def test_cagrad_keeps_signs_treats_rows_apart_and_is_a_plain_mean_at_radius_zero():
    errors = torch.randn(2, 50, 5, dtype=torch.float64)
    reweighted = cagrad(errors, 0.5, 15)
    assert torch.equal(reweighted.sign(), errors.sign())
    assert torch.allclose(reweighted[1, 7], cagrad(errors[1, 7:8], 0.5, 15)[0])
    assert torch.allclose(cagrad(errors, 0.0, 15), errors / 5)


def test_nuclear_diversity_of_worked_matrices():
    alike, apart = torch.ones(1, 33, 16), torch.eye(33, 16)[None]
    assert nuclear_diversity(alike).item() == pytest.approx(1 / math.sqrt(33), abs=1e-4)  # 0.174, the least.
    assert nuclear_diversity(apart).item() == pytest.approx(math.sqrt(16 / 33), abs=1e-4)  # 0.696, the most.
    assert nuclear_diversity(tensor([[[3.0, 0, 0], [0, 4.0, 0]]])).item() == pytest.approx(7 / 5 / 3**0.5, abs=1e-4)
    assert nuclear_diversity(torch.zeros(1, 3, 3)).item() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("shape", [(33, 16), (33, 512), (9, 32)])
@pytest.mark.parametrize("noise", [0.01, 0.3, 10])
def test_nuclear_diversity_agrees_with_singular_values(shape, noise):
    matrices = torch.randn(8, 1, shape[1]) + noise * torch.randn(8, *shape)
    exact = torch.linalg.svdvals(matrices).sum(1) / torch.linalg.matrix_norm(matrices) / math.sqrt(max(shape))
    assert torch.allclose(nuclear_diversity(matrices), exact, atol=2e-4)


def test_neighbour_reward_weighs_by_inverse_square_distance():
    embeddings, rewards = tensor([[[1.0, 0], [0, 2.0]]]), tensor([[[10.0, 0], [20.0, 5]]])
    assert neighbour_reward(torch.zeros(1, 2), embeddings, rewards)[0].tolist() == pytest.approx([12, 1])  # 0.8, 0.2.
    assert neighbour_reward(embeddings[:, 1], embeddings, rewards)[0].tolist() == pytest.approx([20, 5])


@pytest.mark.parametrize("rows", [5, 7, 500, 20_011])
def test_neighbour_table_finds_the_nearest(rows):
    embeddings, queries = torch.randn(rows, 16), torch.randn(6, 16)
    embeddings[-5:] = queries[0] + 0.1 * torch.randn(5, 16)  # All in the last group, beside its padding.
    with products(bfloat16=True):
        similar, found = NeighbourTable(embeddings, torch.arange(rows)[:, None], 5).nearest(queries)
    expected = KDTree(embeddings).query(queries, 5)[1]
    assert found[..., 0].sort().values.tolist() == np.sort(expected).tolist()
    assert torch.equal(similar, embeddings[found[..., 0]])


@pytest.mark.parametrize(
    ("buy", "sell", "margin", "expected"),
    [
        pytest.param(0.5, 0.0, 1_100, [10_000, 10_250, 0.5, 250], id="holds"),
        pytest.param(0.9, 0.1, 1_100, [10_000, 10_280, 0.8, 280], id="adds"),
        pytest.param(0.3, 0.0, 1_100, [10_080, 10_230, 0.3, 150], id="trims, realising two fifths"),
        pytest.param(0.0, 0.4, 1_100, [10_200, 10_160, -0.4, -40], id="flips"),
        pytest.param(0.55, 0.0, 1_100, [10_000, 10_250, 0.5, 250], id="skips a small change"),
        pytest.param(0.5, 0.4, 1_100, [10_200, 10_200, 0, 0], id="goes flat in the dead zone"),
        pytest.param(1.0, 0.0, 20_000, [10_200, 10_200, 0, 0], id="cannot afford it"),
    ],
)
def test_account_forecast(buy, sell, margin, expected):
    task = SimpleNamespace(
        rules=ActionRules(1.0, 0.01, dead_zone=0.2, rebalance_step=0.1), min_lots=0.01, lot_step=0.01
    )
    half_a_lot_long = tensor([[10_000, 10_200, 0.5, 200, 150]])
    action = tensor([[buy, 0.5, 0.5, sell, 0.5, 0.5]])
    lot = {"largest_lots": tensor([1.0]), "lot_gain": tensor([100.0]), "lot_margin": tensor([float(margin)])}
    after = forecast_account(SimpleNamespace(before=half_a_lot_long, **lot), action, task)
    assert after[0].tolist() == pytest.approx([*expected, expected[-1]], abs=1e-2)


def test_squashed_log_density_matches_torchs_own():
    policy, unbounded = Gaussian(torch.randn(4, 6), torch.randn(4, 6)), torch.randn(4, 6)
    reference = TransformedDistribution(Normal(policy.mean, (policy.log_variance / 2).exp()), SigmoidTransform())
    ours = policy.log_density(unbounded) - squash_log_slope(unbounded)
    assert torch.allclose(ours, reference.log_prob(unbounded.sigmoid()).sum(-1), atol=1e-3)


def test_tanh_correction_stays_finite_at_a_saturated_action():
    unbounded = tensor([[40.0, -40.0]], requires_grad=True)  # A sigmoid at 40 is tanh at 20.
    log_probability = Gaussian(torch.zeros(1, 2), torch.zeros(1, 2)).log_density(unbounded) - squash_log_slope(
        unbounded
    )
    log_probability.backward()
    assert log_probability.item() == pytest.approx(-1600 - math.log(2 * math.pi) + 80)
    assert unbounded.grad.tolist() == [[-39, 39]]


def test_divergence_and_draws_use_the_log_variance():
    wide = Gaussian(tensor([[1.0]]), tensor([[math.log(4)]]))
    assert wide.divergence().item() == pytest.approx((1 + 4 - 1 - math.log(4)) / 2)
    assert wide.draw(20_000).std().item() == pytest.approx(2, rel=0.03)


def test_nested_bound_rises_from_the_conditional_entropy_to_a_gaussians_marginal():
    # With s ~ N(0, 1) and a | s ~ N(s, 0.25), a ~ N(0, 1.25).
    def estimate(further_draws):
        means = torch.randn(further_draws + 1, 20_000, 1)
        policies = Gaussian(means, torch.full_like(means, math.log(0.25)))
        action = policies.rows(slice(1)).draw()[0]
        return (nested_entropy(policies, action) - squash_log_slope(action)).mean().item()

    conditional, marginal = (0.5 * math.log(2 * math.pi * math.e * variance) for variance in (0.25, 1.25))
    bounds = [estimate(draws) for draws in (0, 1, 4, 128)]
    assert bounds == sorted(bounds)
    assert bounds[0] == pytest.approx(conditional, abs=0.02)
    assert bounds[2] < marginal - 0.1
    assert bounds[3] == pytest.approx(marginal, abs=0.03)


def test_marginal_q_of_gaussian_values_is_the_mean_plus_half_the_variance():
    assert log_mean_exp(2 + 0.5 * torch.randn(100_000, 1)).item() == pytest.approx(2 + 0.25 / 2, abs=0.01)
    assert log_mean_exp(tensor([[0.0], [math.log(3)]])).item() == pytest.approx(math.log(2))


def test_position_terms_take_the_traded_sides_distances():
    account = torch.zeros(1, 8)
    account[0, 3] = 0.5  # Half the largest position, long.
    terms = position_terms(tensor([[0.1, 0.2, 0.3, 0.9, 0.6, 0.7]]), account)
    assert terms[0].tolist() == pytest.approx([-0.8, 0.8, 1.3, 0.6, 0.7])


@pytest.mark.parametrize("shape", [(2, 1, 8), (6, 6, 3), (5, 5, 2)])
def test_convolution_matches_torchs_own(shape):
    layer, rows = Convolutions(18, [shape]), torch.randn(4, 18)
    filters = layer.filters[0]
    expected = torch.conv1d(rows[:, None], filters.weight.T[:, None], filters.bias, stride=shape[1])
    assert torch.allclose(layer(rows), torch.nn.functional.leaky_relu(expected).mT.flatten(1), atol=1e-6)


def test_copies_are_independent_networks():
    crowd, single, rows = Stack([3, 5, 2], copies=4), Stack([3, 5, 2]), torch.randn(4, 7, 3)
    for ours, theirs in zip(single.parameters(), crowd.parameters(), strict=True):
        ours.data = theirs.data[2].reshape(ours.shape)
    assert torch.allclose(crowd(rows)[2], single(rows[2]), atol=1e-6)
    assert not np.allclose(crowd(rows[0])[0].detach(), crowd(rows[0])[1].detach())
