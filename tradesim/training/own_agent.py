"""A user's own agent: one small class, and the parts that make it an agent like the built-in ones."""

import copyreg
import re
from abc import ABC, abstractmethod
from functools import cache, partial
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap
from torch.optim import Adam, Optimizer

from tradesim.account.actions import ACTION_SIZE
from tradesim.account.observation import ACCOUNT_SIZE
from tradesim.base.errors import TradesimError
from tradesim.base.own_code import Code
from tradesim.base.plugins import blamed_on
from tradesim.training.agent import Actor, Agent, Learner, Task
from tradesim.training.devices import CPU
from tradesim.training.memory import Batch
from tradesim.training.scaling import market_size
from tradesim.training.settings import TrainingSettings


class Steps(NamedTuple):
    """A minibatch of recorded steps, one to a row."""

    observation: Tensor
    action: Tensor
    reward: Tensor
    """The change in equity after costs, or the user's reward, in units of a bar's risk."""
    next_observation: Tensor
    alive: Tensor
    """0 where the step ended in ruin, else 1."""


class OwnAgent(nn.Module, ABC):
    """Subclass this: make the networks in ``__init__``, and write ``act`` and ``loss``.

    All that it learns must be in parameters and buffers, since nothing else is saved.
    """

    Settings: ClassVar[type[TrainingSettings]] = TrainingSettings
    """Nest a subclass under this name to add settings, or to change their defaults."""

    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.settings = settings
        self.observation_size = market_size(settings) + ACCOUNT_SIZE

    @abstractmethod
    def act(self, observation: Tensor, explore: bool) -> Tensor:
        """Return six numbers from 0 to 1 for each row. Draw random numbers only if ``explore``."""

    @abstractmethod
    def loss(self, steps: Steps) -> Tensor:
        """Return one number, which the optimiser descends."""

    def make_optimiser(self) -> Optimizer:
        return Adam([weight for weight in self.parameters() if weight.requires_grad], lr=1e-3)

    def after_update(self) -> None:
        """Do what follows each step of the optimiser, without gradients: the place to move target networks."""


class _OwnActor(Actor):
    def __init__(self, kind: type[OwnAgent], settings: TrainingSettings) -> None:
        super().__init__()
        self.blame = f"The agent {kind.__name__}"
        # On the CPU even when only sizes are wanted, since a user's set-up may read its own weights.
        with blamed_on(self.blame), CPU:
            self.own = kind(settings).eval()

    def encode(self, market: Tensor) -> Tensor:
        return market

    def forward(self, observation: Tensor, sample: bool) -> Tensor:
        return self.own.act(observation, sample)

    def act(self, code: Tensor, account: Tensor, sample: bool) -> Tensor:
        with blamed_on(self.blame):
            action = self.forward(torch.cat([code.expand(account.shape[0], -1), account], dim=1), sample)
            if not torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
                _check_action(action, len(account))
        return action


def _check_action(action: object, rows: int) -> None:
    if not isinstance(action, Tensor) or action.shape != (rows, ACTION_SIZE):
        found = tuple(action.shape) if isinstance(action, Tensor) else type(action).__name__
        raise TradesimError(f"act must return a tensor shaped ({rows}, {ACTION_SIZE}), not {found}.")
    lowest, highest = action.aminmax()
    if lowest < 0 or highest > 1:  # The account would clip it without a word, and a tanh would lose half its range.
        raise TradesimError(f"act must return numbers from 0 to 1, not {lowest:.3g} to {highest:.3g}. Use a sigmoid.")


class _Crowd(Actor):
    """Independent actors, one for each account."""

    def __init__(self, actors: list[_OwnActor]) -> None:
        super().__init__()
        self.actors, self.together = nn.ModuleList(actors), True
        self._list = actors
        self._stacked: tuple[dict[str, Any], dict[str, Any]] | None = None

    def encode(self, market: Tensor) -> Tensor:
        return market

    def act(self, code: Tensor, account: Tensor, sample: bool) -> Tensor:
        # The first step goes one by one, which checks each actor and names the line of any failure.
        if self._stacked and self.together:
            try:
                one = partial(functional_call, self._list[0], kwargs={"sample": sample})
                actions: Tensor = vmap(one, randomness="different")(self._stacked, torch.cat([code, account], dim=-1))
            except Exception:  # Some code cannot be vectorised, such as a branch on a value.
                self.together = False
            else:
                return actions
        self._stacked = self._stacked or stack_module_state(self._list)
        return torch.stack([actor.act(code[row], account[row], sample) for row, actor in enumerate(self._list)])


class _OwnLearner(Learner):
    actor: _OwnActor

    def __init__(self, kind: type[OwnAgent], settings: TrainingSettings, task: Task) -> None:
        super().__init__()
        self.actor = _OwnActor(kind, settings)

    def make_optimiser(self) -> Optimizer:
        with blamed_on(self.actor.blame):
            return self.actor.own.make_optimiser()

    def update(self, batch: Batch, optimiser: Optimizer) -> None:
        own = self.actor.own
        now, then = torch.cat([batch.market, batch.account], 1), torch.cat([batch.next_market, batch.next_account], 1)
        with blamed_on(self.actor.blame):
            loss = own.train().loss(Steps(now, batch.action, batch.reward, then, batch.alive))
            if not isinstance(loss, Tensor) or loss.numel() != 1 or not loss.requires_grad:
                raise TradesimError("loss must return one number, as a tensor that depends on the weights.")
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            with torch.no_grad():
                own.eval().after_update()


def own_agent(code: Code) -> Agent:
    """Make an agent of a user's class.

    Its name carries its code's digest, so that neither a namesake nor an edited version gets its models.
    """
    return _agent(code.load(), code)


@cache
def _agent(kind: type[OwnAgent], code: Code) -> Agent:
    if not (isinstance(kind, type) and issubclass(kind, OwnAgent)):
        raise TradesimError(f"{code} is not a subclass of OwnAgent.")
    if kind.__abstractmethods__:
        raise TradesimError(f"{code} must define {' and '.join(sorted(kind.__abstractmethods__))}.")
    if not (isinstance(kind.Settings, type) and issubclass(kind.Settings, TrainingSettings)):
        raise TradesimError(f"The Settings of {code} must be a subclass of OwnAgent.Settings.")
    if kind.Settings is not TrainingSettings:
        # A worker process cannot import a user's file by its module's name.
        copyreg.pickle(kind.Settings, lambda settings: (_unpickled_settings, (code, settings.__getstate__())))

    def make_actor(settings: TrainingSettings, copies: int | None) -> Actor:
        return _Crowd([_OwnActor(kind, settings) for _ in range(copies)]) if copies else _OwnActor(kind, settings)

    name = f"{re.sub(r'[^A-Za-z0-9_]', '_', code.name)[:40]}-{code.digest[:8]}"
    return Agent(name, kind.Settings, {"default": {}}, make_actor, partial(_OwnLearner, kind))


def _unpickled_settings(code: Code, state: dict[Any, Any]) -> Any:
    settings = object.__new__(own_agent(code).settings_type)
    settings.__setstate__(state)
    return settings
