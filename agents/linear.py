"""The plain baseline: the same forecast as the agents', followed outside a no-trade band. It uses no reinforcement."""

from typing import Literal

import torch
from torch.optim import SGD, Optimizer

from tradesim.agents.settings import FORECASTING
from tradesim.training.agent import Agent, Learner, Task
from tradesim.training.band import Band, best_edges
from tradesim.training.memory import Batch, Memory
from tradesim.training.settings import TrainingSettings


class Linear(Learner):
    actor: Band

    def __init__(self, settings: TrainingSettings, task: Task) -> None:
        super().__init__()
        self.actor, self._rules = Band(settings, None), task.rules

    def make_optimiser(self) -> Optimizer:
        return SGD(self.parameters())

    def begin_round(self, memory: Memory) -> None:
        self.actor.edges.data.copy_(torch.from_numpy(best_edges(memory.inputs, memory.rewards, self._rules)))

    def update(self, batch: Batch, optimiser: Optimizer) -> None:
        """Do nothing: the band was chosen as the round began."""


class LinearSettings(TrainingSettings):
    forecast: Literal[True] = True
    """The baseline is nothing without it."""
    reward: None = None
    """It learns from no reward."""


_DEFAULT = FORECASTING | {"rounds": 1, "round_updates": 1, "first_passes": 1, "averaging_updates": 1}

LINEAR = Agent("linear", LinearSettings, {"default": _DEFAULT}, Band, Linear)
