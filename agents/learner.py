"""The parts of learning that BAC and SMAC share. Each agent's own file holds the order of its update."""

import copy

import torch
from torch import Tensor
from torch.nn.functional import mse_loss, softshrink
from torch.optim import AdamW, Optimizer

from tradesim.account.layout import BALANCE, EQUITY, LOTS
from tradesim.agents.layers import Dense
from tradesim.agents.networks import TWINS, LatentActor, TwinCritics
from tradesim.agents.settings import ActorCriticSettings
from tradesim.replay.memory import Batch
from tradesim.training.agent import Learner, Task
from tradesim.training.inputs import INPUT_LIMIT

_ERROR_RATE = 0.01
_GATE_SPEED = 5
"""Gates start at one and most must reach zero, much farther than any weight travels."""


class ActorCritic(Learner):
    actor: LatentActor
    recent_error: Tensor
    updates: Tensor

    def __init__(self, settings: ActorCriticSettings, task: Task, actor: LatentActor, channels: int) -> None:
        super().__init__()
        self.settings, self.task, self.actor = settings, task, actor
        self.bar_risk = float(task.scaler.bar_risk[0])
        self.critics = TwinCritics(settings, channels)
        self.targets = copy.deepcopy(self.critics).requires_grad_(False)
        self.move_forecaster = Dense(settings.encoder_widths[-1], 1, gain=0.1)
        self.register_buffer("recent_error", torch.zeros(TWINS))
        self.register_buffer("updates", torch.zeros((), dtype=torch.int64))
        self._critic_weights, self._target_weights = list(self.critics.parameters()), list(self.targets.parameters())

    def make_optimiser(self) -> Optimizer:
        settings, gates = self.settings, self.actor.encoder.gates
        weights = [weight for weight in self.parameters() if weight.requires_grad and weight is not gates]
        gate_rate = settings.learning_rate * (_GATE_SPEED if settings.input_significance else 1)
        groups = [{"params": weights}, {"params": [gates], "lr": gate_rate, "weight_decay": 0.0}]
        return AdamW(groups, settings.learning_rate, weight_decay=settings.weight_decay, fused=not gates.is_meta)

    def money_rewards(self, batch: Batch) -> Tensor:
        """Realised profit, change in equity and idleness, weighted, in units of a bar's risk: (rows, 3)."""
        settings = self.settings
        change = batch.after - batch.before
        idle = (batch.after[:, LOTS] == 0) * batch.lot_range * (-settings.idle_penalty * self.task.rules.max_lots)
        rewards = [settings.balance_reward * change[:, BALANCE], settings.equity_reward * change[:, EQUITY], idle]
        return torch.stack(rewards, dim=1) / self.bar_risk

    def move_loss(self, embedding: Tensor, batch: Batch) -> Tensor:
        """The market does not answer to actions, so each bar teaches its move directly, with none of their noise."""
        move = (batch.lot_gain * (self.task.rules.max_lots / self.bar_risk)).clamp(-INPUT_LIMIT, INPUT_LIMIT)
        return self.settings.move_forecast * mse_loss(self.move_forecaster(embedding)[:, 0], move)

    def track_errors(self, errors: Tensor) -> None:
        self.recent_error.lerp_(errors.detach().square().flatten(1).mean(1), _ERROR_RATE)

    def of_better_critic(self, twins: Tensor) -> Tensor:
        """The half of ``twins`` from the critic with the lower recent error, chosen without asking the host."""
        return twins.index_select(0, self.recent_error.argmin(0, keepdim=True))[0]

    def step(self, loss: Tensor, optimiser: Optimizer) -> None:
        """Descend, fade the inputs that have not earned their place, and let the target critics follow."""
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        with torch.no_grad():
            gates = self.actor.encoder.gates
            gates.copy_(softshrink(gates, optimiser.param_groups[1]["lr"] * self._gate_pull()))
            torch._foreach_lerp_(self._target_weights, self._critic_weights, self.settings.target_rate)
            self.updates += 1

    def _gate_pull(self) -> float:
        """The steady pull towards zero that Adam just overcomes for an input of the required significance.

        Adam's mean step is signal / sqrt(signal² + noise²), and over a minibatch signal / noise is the
        t-statistic of the whole span times sqrt(batch / bars).
        """
        ratio = self.settings.input_significance * (self.settings.batch_size / self.task.learning_bars) ** 0.5
        pull: float = ratio / (1 + ratio**2) ** 0.5
        return pull
