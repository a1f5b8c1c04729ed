"""The parts of learning that BAC and SMAC share. Each agent's own file holds the order of its update."""

import copy
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import mse_loss, pad
from torch.optim import AdamW, Optimizer

from tradesim.account.actions import BUY_LOTS, SELL_LOTS
from tradesim.account.layout import BALANCE, EQUITY, LOTS
from tradesim.agents.gaussians import Gaussian
from tradesim.agents.layers import Dense
from tradesim.agents.networks import TWINS, LatentActor, TwinCritics
from tradesim.agents.settings import ActorCriticSettings
from tradesim.training.agent import Learner, Task
from tradesim.training.memory import Batch
from tradesim.training.scaling import INPUT_LIMIT

_ERROR_RATE = 0.01
_AMPLE_BARS, _MOST_SCARCITY = 9_000, 4
_GATE_SPEED = 3
"""The inputs' scales start at one and most must reach zero, much farther than any weight travels."""


class ActorCritic(Learner):
    capturable = True
    actor: LatentActor
    recent_error: Tensor
    updates: Tensor

    def __init__(self, settings: ActorCriticSettings, task: Task, actor: LatentActor, channels: int) -> None:
        super().__init__()
        self.settings, self.task, self.actor = settings, task, actor
        self.critics = TwinCritics(settings, channels)
        self.targets = copy.deepcopy(self.critics).requires_grad_(False)
        self.move_forecaster = Dense(settings.encoder_widths[-1], 1, gain=0.1)
        self.register_buffer("recent_error", torch.zeros(TWINS))
        self.register_buffer("updates", torch.zeros((), dtype=torch.int64))

    def make_optimiser(self) -> Optimizer:
        settings, encoder = self.settings, self.actor.encoder
        decayed = [weight for name, weight in encoder.named_parameters() if name.endswith("weight")]
        apart = {encoder.gates, *decayed}
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in self.parameters() if weight.requires_grad and weight not in apart]},
            {"params": decayed, "weight_decay": settings.encoder_decay},
            {"params": [encoder.gates], "weight_decay": 0.0, "lr": settings.learning_rate * _GATE_SPEED},
        ]
        fused = not encoder.gates.is_meta
        return AdamW(groups, settings.learning_rate, weight_decay=settings.weight_decay, fused=fused)

    def money_rewards(self, batch: Batch) -> Tensor:
        """Return realised profit, change in equity and idleness, weighted, in units of a bar's risk: (rows, 3)."""
        settings = self.settings
        if settings.reward:  # The user's own replaces all three.
            return pad(batch.reward[:, None], (1, 1))
        idle = (batch.after[:, LOTS] == 0) * batch.lot_range * (-settings.idle_penalty * batch.largest_lots)
        if settings.forecast:  # All that is expected to be realised is the costs.
            expected = [-settings.balance_reward * batch.costs, settings.equity_reward * batch.reward]
            return torch.stack([*expected, idle / batch.bar_risk], dim=1)
        change = batch.after - batch.before
        rewards = [settings.balance_reward * change[:, BALANCE], settings.equity_reward * change[:, EQUITY], idle]
        return torch.stack(rewards, dim=1) / batch.bar_risk[:, None]

    def encoder_loss(self, embedding: Tensor, batch: Batch) -> Tensor | float:
        """Forecast each bar's move, from as few inputs as will do.

        The market does not answer to actions, so a bar teaches its move directly, with none of their noise. And
        a few thousand bars are soon memorised unless each input must pay a rent that chance alone cannot.
        """
        settings = self.settings
        if not (settings.move_forecast or settings.input_rent):
            return 0.0
        move = (batch.lot_gain * (batch.largest_lots / batch.bar_risk)).clamp(-INPUT_LIMIT, INPUT_LIMIT)
        forecast_loss = mse_loss(self.move_forecaster(embedding)[:, 0], move)
        # The rent starts low, so that inputs which only matter together have time to find each other. On a short
        # span it must rise sooner and higher, or memorising gets there first and then pays for every input.
        bars = self.task.learning_bars
        scarcity = min(max(_AMPLE_BARS / bars, 1), _MOST_SCARCITY)
        ramp = (self.updates / (settings.rent_updates / scarcity)).clamp(max=1)
        rent: Tensor = ramp * (settings.input_rent * scarcity / bars**0.5)
        return settings.move_forecast * forecast_loss + rent * self.actor.encoder.gates.abs().sum()

    def actor_restraint(self, policy: Gaussian, action: Tensor) -> Tensor:
        """Return what holds the actor back: a pull to keep exploring, and a charge that a chance edge cannot pay."""
        settings = self.settings
        standard_error: float = self.task.learning_bars**-0.5 / self.task.full_edge  # Of a bar's mean move.
        exposure = (action[:, BUY_LOTS] - action[:, SELL_LOTS]).abs().mean()
        return settings.action_divergence * policy.divergence() + settings.caution * standard_error * exposure

    def track_errors(self, errors: Tensor) -> None:
        self.recent_error.lerp_(errors.detach().square().flatten(1).mean(1), _ERROR_RATE)

    def better_critic(self) -> Tensor:
        """Return the index of the twin with the lower recent error, as a tensor so that the host need not wait."""
        return self.recent_error.argmin(0, keepdim=True)

    @cached_property
    def _target_and_critic_weights(self) -> tuple[list[Tensor], list[Tensor]]:
        return list(self.targets.parameters()), list(self.critics.parameters())

    def step(self, loss: Tensor, optimiser: Optimizer) -> None:
        """Descend, and let the target critics follow."""
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_(*self._target_and_critic_weights, self.settings.target_rate)
            self.updates += 1
