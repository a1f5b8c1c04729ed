"""Stochastic marginal actor-critic: Zhang et al. (arXiv 2210.00999), after Gizlyk's "Neural networks made easy", 57.

docs/agents.md lists where this departs from the article, and why.
"""

from typing import Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor
from torch.nn.functional import pad
from torch.optim import Optimizer

from tradesim.account.observation import ACCOUNT_SIZE, account_vector
from tradesim.agents.account_forecast import forecast_account
from tradesim.agents.cagrad import cagrad
from tradesim.agents.entropy import log_mean_exp, nested_entropy, nuclear_diversity
from tradesim.agents.gaussians import Gaussian
from tradesim.agents.learner import ActorCritic
from tradesim.agents.neighbours import NeighbourTable, RandomEncoder, neighbour_reward
from tradesim.agents.networks import TWINS, LatentActor
from tradesim.agents.settings import ARTICLE, CLASSIC, DEFAULT, ActorCriticSettings, Weight
from tradesim.training.agent import Agent, Task
from tradesim.training.memory import Batch, Memory
from tradesim.training.scaling import INPUT_LIMIT, market_size

CHANNELS = ("balance", "equity", "idleness", "novelty", "entropy")
_MONEY = 3
_TABLE_BATCH = 4_096


class SmacSettings(ActorCriticSettings):
    balance_reward: Weight = 0.02
    """The weight of realised profit."""
    latent_node: bool = True
    """Draw the latent state from a Gaussian. Without it, and so without its entropy, the agent is NNM."""
    latent_divergence: Weight = 0.001
    """The pull of the latent's distribution towards a standard Gaussian."""
    latent_draws: int = Field(8, ge=1, le=256)
    """Further draws of the latent, for its entropy and the marginal Q."""
    entropy_reward: Weight = 0.02
    """The weight of the entropy channel."""
    entropy_estimate: Literal["nuclear", "nested"] = "nuclear"
    """The article's nuclear norm of latent draws, or the paper's lower bound on the action's marginal entropy."""
    marginal_q: bool = False
    """Let the actor climb the paper's marginal Q over draws of the latent."""
    novelty_reward: Weight = 0.02
    """The weight of the novelty channel."""
    neighbour_weight: Weight = 0.25
    """How much the neighbours' reward for the actor's own action counts beside a recorded reward."""
    account_forecast: bool = True
    """Look for neighbours of the account that the actor's action would give, not of the recorded one."""
    neighbours: int = Field(32, ge=1, le=256)
    """Stored states that each estimate rests on."""
    table_steps: int = Field(4_096, ge=256, le=4_000_000)
    """Stored steps drawn into the neighbour table each round."""
    random_encoder_width: int = Field(256, ge=32, le=4_096)
    """The random encoder's first layer."""
    studied_steps: int = Field(16, ge=1)
    """The steps of each batch that get the costly measures: forecast, neighbours, novelty and entropy."""
    cagrad_radius: float = Field(0.5, ge=0, lt=1)
    """How far CAGrad may lean from equal weights. 0 turns it off."""
    cagrad_iterations: int = Field(4, ge=1, le=100)
    """Steps of CAGrad's search."""
    warm_up_updates: int = Field(50, ge=0)
    """Updates before the target critics are believed."""

    @model_validator(mode="after")
    def _marginals_need_a_latent_node(self) -> Self:
        if not self.latent_node and (self.marginal_q or self.entropy_estimate == "nested"):
            raise ValueError("marginal_q and the nested entropy_estimate need latent_node")
        return self


def critic_target(
    money: Tensor, novelty: Tensor, entropy: Tensor, alive: Tensor, twins: Tensor, discount: float
) -> Tensor:
    """Return each channel's reward plus its discounted future, shaped (steps, channels).

    The future is that of the twin whose channels sum lower. Novelty belongs to this step, and entropy to the next.
    """
    sums, nothing = twins.sum(-1, keepdim=True), torch.zeros_like(novelty)
    future = torch.where(sums[0] <= sums[1], twins[0], twins[1]) + pad(entropy[:, None], (len(CHANNELS) - 1, 0))
    return torch.column_stack([money, novelty, nothing]) + discount * alive[:, None] * future


def make_actor(settings: SmacSettings, copies: int | None) -> LatentActor:
    return LatentActor(settings, copies, latent_node=settings.latent_node, stochastic=True)


class Smac(ActorCritic):
    settings: SmacSettings
    table: NeighbourTable
    account_mean: Tensor
    account_spread: Tensor
    error_weights: Tensor

    def __init__(self, settings: SmacSettings, task: Task) -> None:
        super().__init__(settings, task, make_actor(settings, None), channels=len(CHANNELS))
        self.random_encoder = RandomEncoder(market_size(settings) + ACCOUNT_SIZE, settings.random_encoder_width)
        # The critics learn from the batch's recorded steps, and then from its last few, the studied ones, replayed.
        # Only studied and replayed steps are measured for novelty and entropy.
        count = min(settings.studied_steps, settings.batch_size)
        self.studied, self.measured = slice(-count, None), slice(-2 * count, None)
        weights = torch.ones(settings.batch_size + count, len(CHANNELS))
        weights[: -2 * count, _MONEY:] = 0
        weights[-count:, :_MONEY] = settings.neighbour_weight
        self.register_buffer("error_weights", weights, persistent=False)
        self.register_buffer("account_mean", torch.tensor(task.scaler.account_mean), persistent=False)
        self.register_buffer("account_spread", torch.tensor(task.scaler.account_spread), persistent=False)

    def begin_round(self, memory: Memory) -> None:
        embeddings, rewards = [], []
        for start in range(0, self.settings.table_steps, _TABLE_BATCH):
            batch = memory.sample(min(_TABLE_BATCH, self.settings.table_steps - start))
            embeddings.append(self.random_encoder(batch.next_market, batch.next_account))
            rewards.append(self.money_rewards(batch))
        self.table = NeighbourTable(torch.cat(embeddings), torch.cat(rewards), self.settings.neighbours)

    def update(self, batch: Batch, optimiser: Optimizer) -> None:
        settings, actor = self.settings, self.actor

        # Draw the latent state, and the actor's own action from it.
        embedding = actor.encoder(batch.market)
        code = actor.market_join(embedding)
        node = actor.latent_distribution(code, batch.account) if settings.latent_node else None
        latent = node.draw() if node else actor.latent(code, batch.account, sample=True)
        policy = actor.action_distribution(latent.detach())
        action = policy.draw().sigmoid()

        # The target, for the recorded steps and then for the studied ones replayed with that action.
        with torch.no_grad():
            taken = torch.cat([batch.action, action[self.studied]])
            target = self.target(batch, action[self.studied])

        # Both critics follow their five errors as CAGrad reweights them, and train the encoder through the latent.
        values = self.critics(self._and_replayed(latent), self._and_replayed(batch.account), taken)[0]
        errors = (target - values.detach()) * self.error_weights
        self.track_errors(errors)
        pull = cagrad(errors, settings.cagrad_radius, settings.cagrad_iterations)
        loss = self.encoder_loss(embedding, batch) - 2 * len(CHANNELS) * (pull * values).sum(-1).mean()

        # The actor climbs the summed channels of the critic with the lower recent error.
        if node and settings.marginal_q:
            loss -= self._marginal_value(node, latent, batch.account, action).mean()
        else:
            loss -= self.critics(latent.detach(), batch.account, action, frozen=self.better_critic())[0].sum(-1).mean()
        loss += self.actor_restraint(policy, action)
        if node:
            loss += settings.latent_divergence * node.divergence()
            if settings.entropy_estimate == "nested":
                loss -= settings.entropy_reward * self._entropy(node.rows(self.studied)).mean()
        self.step(loss, optimiser)

    def target(self, batch: Batch, replayed_action: Tensor) -> Tensor:
        """Return the critics' target for each recorded step, and then for each replayed one."""
        settings, actor, studied = self.settings, self.actor, batch.rows(self.studied)

        # A replayed step leads to a forecast account, and earns what led to the most similar stored states.
        next_account = torch.cat([batch.next_account, self._forecast(studied, replayed_action)])
        states = self.random_encoder(studied.next_market.repeat(2, 1), next_account[self.measured])
        similar, their_rewards = self.table.nearest(states)
        replayed = self.studied  # They are the last rows here, as the studied ones are of the batch.
        estimated = neighbour_reward(states[replayed], similar[replayed], their_rewards[replayed])
        money = torch.cat([self.money_rewards(batch), estimated])

        # The target critics value what the actor does next. During warm-up they are not believed.
        next_code = self._and_replayed(actor.encode(batch.next_market))
        next_latent = actor.latent(next_code, next_account, sample=True)
        twins = self.targets(next_latent, next_account, actor.action(next_latent, sample=True))[0]
        twins *= self.updates >= settings.warm_up_updates

        novelty, entropy = torch.zeros_like(money[:, 0]), torch.zeros_like(money[:, 0])
        novelty[self.measured] = settings.novelty_reward * nuclear_diversity(torch.cat([similar, states[:, None]], 1))
        if settings.latent_node:
            next_node = actor.latent_distribution(next_code[self.measured], next_account[self.measured])
            entropy[self.measured] = settings.entropy_reward * self._entropy(next_node)
        return critic_target(money, novelty, entropy, self._and_replayed(batch.alive), twins, settings.discount)

    def _and_replayed(self, rows: Tensor) -> Tensor:
        return torch.cat([rows, rows[self.studied]])

    def _forecast(self, steps: Batch, action: Tensor) -> Tensor:
        """Return the scaled account that ``action`` would have led to."""
        if not self.settings.account_forecast:
            return steps.next_account
        after, unit_lots = (
            forecast_account(steps, action, self.task),
            steps.largest_lots if self.task.rules.risk_pct else 1,
        )
        vectors = torch.stack(account_vector(steps.before.unbind(1), after.unbind(1), unit_lots), dim=1)
        return ((vectors - self.account_mean) / self.account_spread).clamp(-INPUT_LIMIT, INPUT_LIMIT)

    def _entropy(self, node: Gaussian) -> Tensor:
        latents = node.draw(self.settings.latent_draws + 1)
        if self.settings.entropy_estimate == "nuclear":
            return nuclear_diversity(latents.transpose(0, 1))
        flat = self.actor.action_distribution(latents.flatten(0, 1))
        policies = Gaussian(*(torch.unflatten(part, 0, latents.shape[:2]) for part in flat))
        return nested_entropy(policies, policies.rows(slice(1)).draw()[0])

    def _marginal_value(self, node: Gaussian, latent: Tensor, account: Tensor, action: Tensor) -> Tensor:
        latents = torch.cat([latent[None], node.draw(self.settings.latent_draws)]).detach()
        draws, both = len(latents), torch.arange(TWINS, device=latents.device)
        twins = self.critics(latents.flatten(0, 1), account.repeat(draws, 1), action.repeat(draws, 1), frozen=both)[0]
        return log_mean_exp(twins.sum(-1).amin(0).view(draws, -1))


_ARTICLE = ARTICLE | {
    "convolutions": ((20, 20, 10), (10, 10, 8)),
    "by_indicator": True,
    "encoder_widths": (512, 512),
    "latent_size": 512,
    "actor_widths": (512, 512),
    "critic_widths": (512, 512, 512),
    "random_encoder_width": 1_024,
    "target_rate": 0.001,
    "latent_divergence": 0.01,
    "latent_draws": 32,
    "neighbour_weight": 1,
    "table_steps": 360_000,
    "studied_steps": 50,  # With 200 updates, the 10,000 samples of each of the article's rounds.
    "cagrad_iterations": 15,
    "warm_up_updates": 196,  # The article's 50,000 samples.
    "rounds": 7,
    "first_passes": 100,
    "round_passes": 50,
    "round_updates": 200,
}

SMAC = Agent("smac", SmacSettings, {"default": DEFAULT, "classic": CLASSIC, "article": _ARTICLE}, make_actor, Smac)
