"""What the core needs of an agent. It knows no agent by name."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn
from torch.optim import Optimizer

from tradesim.account.actions import ActionRules
from tradesim.base.errors import TradesimError
from tradesim.base.settings import suggestion
from tradesim.training.memory import Batch, Memory
from tradesim.training.scaling import Scaler
from tradesim.training.settings import TrainingSettings, split_limits


class Actor(nn.Module, ABC):
    """A policy in two halves, so that the market's half runs once a bar however many accounts trade it."""

    @abstractmethod
    def encode(self, market: Tensor) -> Tensor:
        """Return all that can be worked out from scaled market inputs alone, a row for each bar."""

    @abstractmethod
    def act(self, code: Tensor, account: Tensor, sample: bool) -> Tensor:
        """Return six numbers from 0 to 1 for each scaled account.

        ``code`` has a row for each account, or one for all.
        """


@dataclass(frozen=True)
class Task:
    """What a learner may know about the job."""

    rules: ActionRules
    scaler: Scaler
    learning_bars: int
    min_lots: float
    lot_step: float
    full_edge: float = 1.0
    """The unit of rewards, in a bar's risk."""


class Learner(nn.Module, ABC):
    """An actor with all that trains it. Its ``state_dict`` and its optimiser's must be its whole state."""

    actor: Actor
    capturable: ClassVar[bool] = False
    """Its update reads no tensor's value and keeps no state outside tensors, so a CUDA graph can replay it."""

    @abstractmethod
    def make_optimiser(self) -> Optimizer:
        """Make the optimiser, once the learner is on its device."""

    def begin_round(self, memory: Memory) -> None:
        """Take note of a memory that has changed."""

    @abstractmethod
    def update(self, batch: Batch, optimiser: Optimizer) -> None:
        """Learn from one minibatch."""


@dataclass(frozen=True)
class Agent:
    name: str
    settings_type: type[TrainingSettings]
    recipes: Mapping[str, Mapping[str, object]]
    """Named sets of settings, ``default`` among them."""
    make_actor: Callable[[Any, int | None], Actor]
    """From settings and a count of copies. Copies are independent networks along a leading axis of every tensor."""
    make_learner: Callable[[Any, Task], Learner]

    def settings(self, recipe: str, overrides: Mapping[str, object]) -> TrainingSettings:
        if recipe not in self.recipes:
            raise TradesimError(f"{self.name} has no recipe {recipe!r}. {suggestion(recipe, list(self.recipes))}")
        split_limits(overrides)
        return self.settings_type.chosen({**self.recipes[recipe], **overrides}, f"Settings of {self.name}")

    def changed(self, recipe: str, settings: TrainingSettings) -> dict[str, Any]:
        """Return the settings that differ from the recipe's, as JSON values."""
        usual = self.settings(recipe, {name: getattr(settings, name) for name in ("features", "extra_features")})
        known = usual.model_dump(mode="json") | self.settings(recipe, {}).model_dump(include={"features"})
        changed = {name: value for name, value in settings.model_dump(mode="json").items() if value != known[name]}
        named = {"extra_features": [*map(str, settings.extra_features)], "reward": str(settings.reward or "")}
        return changed | {name: value for name, value in named.items() if value}
