"""Your own agent: a critic that learns what an action earns, and an actor that climbs it.

tradesim backtest --agent examples/own_agent.py:Greedy
"""

import torch
from torch import nn

import tradesim
from tradesim.training.own_agent import OwnAgent


class Greedy(OwnAgent):
    class Settings(OwnAgent.Settings):
        noise: float = 1.0  # A new setting, for --set noise=0.5.
        window_bars: int = 2  # New defaults for settings that every agent has.
        rounds: int = 2
        first_passes: int = 64

    def __init__(self, settings):
        super().__init__(settings)
        self.actor = nn.Sequential(nn.Linear(self.observation_size, 32), nn.Tanh(), nn.Linear(32, 6))
        self.move = nn.Linear(self.observation_size, 1)

    def act(self, observation, explore):
        wish = self.actor(observation)
        return torch.sigmoid(wish + self.settings.noise * torch.randn_like(wish) if explore else wish)

    def loss(self, steps):
        # An action is: buy, its target, its stop, sell, its target, its stop. A position earns its size times the move.
        move = self.move(steps.observation)[:, 0]
        critic_loss = ((steps.action[:, 0] - steps.action[:, 3]) * move - steps.reward).square().mean()
        action = self.act(steps.observation, explore=False)
        position = action[:, 0] - action[:, 3]
        return critic_loss + (0.2 * position.square() - position * move.detach()).mean()


if __name__ == "__main__":
    print(tradesim.backtest(agent=Greedy).verdict)
