"""Behaviour-guided actor-critic: Fayad and Ibrahim (arXiv 2104.04424), after Gizlyk's "Neural networks made easy", 51.

docs/agents.md lists where this departs from the article, and why.
"""

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from tradesim.agents.layers import Stack
from tradesim.agents.learner import ActorCritic
from tradesim.agents.networks import LatentActor
from tradesim.agents.settings import ARTICLE, CLASSIC, DEFAULT, ActorCriticSettings, Weight, Widths
from tradesim.training.agent import Agent, Task
from tradesim.training.memory import Batch


class BacSettings(ActorCriticSettings):
    stochastic_actor: bool = True
    """Without it, the behaviour bonus is all that explores."""
    behaviour_bonus: Weight = 0.02
    """The bonus for the least familiar behaviour in a batch, at full temperature."""
    adaptive_temperature: bool = True
    """Pay the bonus only while the critics' error is near its recent low. Otherwise the temperature stays at 0.5."""
    autoencoder_widths: Widths = (32, 12)
    """Down to the bottleneck; the decoder mirrors them."""


class Autoencoder(nn.Module):
    def __init__(self, size: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.layers = Stack([size, *widths, *widths[-2::-1], size])

    def forward(self, behaviour: Tensor) -> Tensor:
        """Return how badly each row is reproduced: high for what the policy rarely does."""
        error: Tensor = (self.layers(behaviour) - behaviour).square().mean(-1)
        return error


class Temperature(nn.Module):
    """From 0.5, when the critics' smoothed error is the lowest in the window, to nearly 0 when it is the highest."""

    WINDOW_UPDATES, SMOOTHING, SHARPNESS = 500, 0.01, 10.0
    errors: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("errors", torch.zeros(self.WINDOW_UPDATES))  # Newest first.

    def observe(self, error: Tensor) -> None:
        window = torch.where(self.errors[0] == 0, error, self.errors)  # The first error fills the window.
        self.errors.copy_(torch.cat([window[:1].lerp(error, self.SMOOTHING), window[:-1]]))

    def forward(self) -> Tensor:
        lowest, highest = self.errors.aminmax()
        return torch.sigmoid(-self.SHARPNESS * (self.errors[0] - lowest) / (highest - lowest + 1e-12))


def critic_target(
    reward: Tensor, alive: Tensor, twins: Tensor, unfamiliarity: Tensor, bonus: Tensor | float, discount: float
) -> Tensor:
    """Return the reward, plus the lower twin's value of the next action and that action's behaviour bonus.

    The least familiar behaviour of the batch earns the whole ``bonus``.
    """
    future = twins.amin(0) + unfamiliarity * (bonus / (unfamiliarity.max() + 1e-12))
    return reward + discount * alive * future


def make_actor(settings: BacSettings, copies: int | None) -> LatentActor:
    return LatentActor(settings, copies, latent_node=False, stochastic=settings.stochastic_actor)


class Bac(ActorCritic):
    settings: BacSettings

    def __init__(self, settings: BacSettings, task: Task) -> None:
        super().__init__(settings, task, make_actor(settings, None), channels=1)
        self.autoencoder = Autoencoder(settings.critic_widths[0], settings.autoencoder_widths)
        self.temperature = Temperature()

    def update(self, batch: Batch, optimiser: Optimizer) -> None:
        settings, actor = self.settings, self.actor

        # The target: the reward, then the cautious twin's value of what the actor does next, with its bonus.
        with torch.no_grad():
            next_latent = actor.latent(actor.encode(batch.next_market), batch.next_account, sample=True)
            next_action = actor.action(next_latent, sample=True)
            next_values, next_behaviour = self.targets(next_latent, batch.next_account, next_action)
            unfamiliarity = self.autoencoder(next_behaviour.index_select(0, self.better_critic())[0])
            temperature = self.temperature() if settings.adaptive_temperature else 0.5
            reward, bonus = self.money_rewards(batch).sum(1), settings.behaviour_bonus * temperature
            target = critic_target(reward, batch.alive, next_values[..., 0], unfamiliarity, bonus, settings.discount)

        # Both critics regress on it at the stored action, and train the encoder through the latent.
        embedding = actor.encoder(batch.market)
        latent = actor.latent(actor.market_join(embedding), batch.account, sample=True)
        errors = target - self.critics(latent, batch.account, batch.action)[0][..., 0]
        critic_loss = errors.square().mean() + self.encoder_loss(embedding, batch)
        self.track_errors(errors)
        self.temperature.observe(errors.detach().abs().mean())

        # The actor climbs the critic with the lower recent error.
        latent = latent.detach()
        policy = actor.action_distribution(latent)
        action = (policy.draw() if settings.stochastic_actor else policy.mean).sigmoid()
        values, behaviour = self.critics(latent, batch.account, action, frozen=self.better_critic())
        actor_loss = self.actor_restraint(policy, action) - values.mean()

        # The autoencoder learns what the actor now does, so that it stops being new.
        autoencoder_loss = self.autoencoder(behaviour.detach()[0]).mean()
        self.step(critic_loss + actor_loss + autoencoder_loss, optimiser)


_ARTICLE = ARTICLE | {
    "convolutions": ((2, 1, 8), (8, 8, 8)),
    "encoder_widths": (256, 128),
    "latent_size": 256,
    "actor_widths": (256, 256),
    "critic_widths": (256, 256, 256),
    "autoencoder_widths": (128, 64, 20),
    "target_rate": 0.01,
    "equity_reward": 0,
    "rounds": 7,
    "first_passes": 300,
    "round_passes": 300,
    "round_updates": 1_954,  # The article's 500,000 samples.
}

BAC = Agent("bac", BacSettings, {"default": DEFAULT, "classic": CLASSIC, "article": _ARTICLE}, make_actor, Bac)
