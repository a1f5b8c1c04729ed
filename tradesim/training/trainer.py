"""Rounds of collecting and learning, with the checkpoint chosen on bars that are never learned from."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tradesim.account.stepping import close_out_all
from tradesim.base.arrays import Floats
from tradesim.base.errors import TradesimError
from tradesim.base.progress import SILENT, Progress
from tradesim.engines.batch import play
from tradesim.market.market import Market
from tradesim.replay.passes import Pass, pack, profitable, unpack
from tradesim.training.acting import SharedPolicy
from tradesim.training.agent import Actor, Agent, Task
from tradesim.training.band import Band, best_edges
from tradesim.training.collecting import fresh_passes, policy_passes, shares_of
from tradesim.training.devices import CPU, seeded, tuned_for
from tradesim.training.inputs import Inputs
from tradesim.training.interface import fit_interface
from tradesim.training.memory import Memory
from tradesim.training.policy import Policy
from tradesim.training.rewards import Rewards
from tradesim.training.settings import TrainingSettings
from tradesim.training.updating import Updater
from tradesim.training.weights import grouped, load_weights, ungrouped, weights_of
from tradesim.workspace.cards import checkpoint_accounts

_FULL_COVER = 0.8
_DIVERGED_WEIGHT = 1e4


class Checkpoint(NamedTuple):
    updates: int
    learning_profit: float
    validation_profit: float | None


class DivergedError(TradesimError):
    """The weights are NaN, or so large that they soon will be."""


def _starting_passes(passes: list[Pass], learning: range, settings: TrainingSettings) -> tuple[list[Pass], int]:
    """Return the stored passes to learn from, and how many more to play.

    Passes on only a part of the rows get only that part's share of the steps. Otherwise nearly every minibatch would
    come from those few bars, and they would be memorised.
    """
    covered = np.zeros(learning.stop, np.bool_)
    for one in passes:
        covered[one.first_bar : one.first_bar + len(one)] = True
    share = covered.sum() / len(learning)
    if share >= _FULL_COVER:
        return passes, settings.first_passes - len(passes)
    fair_steps = share * settings.first_passes * min(settings.pass_bars, len(learning))
    newest = 1 + int(np.searchsorted(np.cumsum([len(one) for one in reversed(passes)]), fair_steps))
    return passes[-newest:], settings.first_passes


class Trainer:
    """Each round depends only on the seed, its number and ``state``, so a resumed run equals an unbroken one.

    ``stored_passes`` are listed by the name of their market.
    """

    def __init__(
        self,
        market: Market,
        span: range,
        agent: Agent,
        settings: TrainingSettings,
        stored_passes: Mapping[str, Sequence[Pass]],
        seed: int,
        device: torch.device,
    ) -> None:
        self._agent, self._settings, self._seed, self._device = agent, settings, seed, device
        self.learning = settings.learning_span(span)
        self.validation = span[len(self.learning) :]
        self.interface = interface = fit_interface(market, self.learning, settings)
        self.rules, self._lineup = interface.rules.unlimited(), settings.lineup(market, self.learning)
        self._inputs = Inputs(self._lineup, interface, device)
        self._scored = [self._inputs if device == CPU else Inputs(self._lineup, interface, CPU)]
        self._scored += [Inputs(settings.lineup(market, self.validation), interface, CPU)] if self.validation else []
        self._rewards = Rewards(self._lineup, interface, self._inputs.forecasts)
        stored = [
            part.shifted(rows.start - own.start)
            for rows, (member, own) in self._lineup.each()
            for one in stored_passes.get(member.name, ())
            if len(part := one.within(own))
        ]
        self._stored_passes, self._lacking_passes = _starting_passes(stored, self._lineup.rows, settings)
        self._own_passes: list[Pass] = []
        symbol = min((member.symbol for member, _ in self._lineup.parts), key=lambda one: one.lot_step)
        bars = sum(map(len, self._lineup.stretches))
        task = Task(self.rules, interface.scaler, bars, symbol.min_lots, symbol.lot_step, interface.full_edge)
        with seeded(device, seed):
            self.learner = agent.make_learner(settings, task).to(device)
        self.updater = Updater(self.learner, device)
        self._averaged = copy.deepcopy(self.learner.actor)
        self.best_actor = copy.deepcopy(self.learner.actor).to(CPU)
        self.checkpoints: list[Checkpoint] = []
        self.rounds_done = 0

    @property
    def best(self) -> Checkpoint | None:
        """Return the settled checkpoint that made the most on the validation bars; of equals, the latest."""
        settled = [point for point in self.checkpoints if point.updates >= self._settings.settling_updates]
        return max(reversed(settled or self.checkpoints), key=lambda point: point.validation_profit or 0, default=None)

    @cached_property
    def _band(self) -> Floats | None:
        has_yardstick = self.interface.forecaster and not isinstance(self.best_actor, Band)
        return best_edges(self._inputs, self._rewards, self.rules) if has_yardstick else None

    @property
    def policy(self) -> Policy:
        """Return the best checkpoint so far."""
        return Policy(**vars(self.interface), actor=self.best_actor, band=self._band)

    def rounds(self, progress: Progress = SILENT, first_round: int = 0) -> Iterator[int]:
        """Run the rounds that are left of a training begun after ``first_round``, and yield the count after each."""
        rounds, each = self._settings.rounds, self._settings.round_updates
        while (done := self.rounds_done - first_round) < rounds:
            for updates in self.run_round():
                status = f"round {done + 1}/{rounds}"
                if self.checkpoints and (profit := self.checkpoints[-1].validation_profit) is not None:
                    status += f", validation {profit / checkpoint_accounts(len(self.validation)):+,.0f} an account"
                progress.advance(f"Training {self._agent.name}", updates - first_round * each, rounds * each, status)
            yield done + 1

    def run_round(self) -> Iterator[int]:
        """Collect, then learn, yielding the count of updates so far after each one."""
        settings = self._settings
        weights: list[Tensor] = list(self.learner.actor.parameters())
        averages: list[Tensor] = list(self._averaged.parameters())
        first = self.rounds_done * settings.round_updates + 1
        last = first + settings.round_updates - 1
        with seeded(self._device, self._seed, self.rounds_done), tuned_for(self.learner.actor):
            self._own_passes = [*self._own_passes, *self._collect()][-settings.own_passes :]
            memory = Memory(self._inputs, self._rewards, [*self._stored_passes, *self._own_passes])
            learning = self.updater.updates(memory, settings.batch_size)
            for updates in range(first, last + 1):
                next(learning)
                with torch.no_grad():
                    # A shorter average at first, so that the untrained weights fade quickly.
                    torch._foreach_lerp_(averages, weights, 1 / min(settings.averaging_updates, 1 + updates / 8))
                if updates % settings.checkpoint_updates == 0 or updates == last:
                    self._checkpoint(updates)
                yield updates
        self.rounds_done += 1

    def _collect(self) -> list[Pass]:
        settings, lineup = self._settings, self._lineup
        if not self.rounds_done:
            shares = shares_of(max(self._lacking_passes, 0), lineup)
            return [
                one.shifted(rows.start - own.start)
                for (rows, (member, own)), count in zip(lineup.each(), shares, strict=True)
                if count
                for group in fresh_passes(member, own, self._agent, settings, self._device, count, settings.pass_bars)
                for one in group
            ]
        if not settings.round_passes:
            return []
        passes = policy_passes(self._inputs, self.learner.actor, self.rules, settings.round_passes, settings.pass_bars)
        return profitable(passes, settings.round_min_profit, lineup.rows)

    def _checkpoint(self, updates: int) -> None:
        if not all(weight.abs().max() < _DIVERGED_WEIGHT for weight in self.learner.parameters()):
            raise DivergedError(f"Training stopped by update {updates:,}: the weights became NaN or ran away.")
        for kept, live in zip(self._averaged.buffers(), self.learner.actor.buffers(), strict=True):
            kept.copy_(live)  # Such as a batch norm's statistics, which are averages already.
        actor = copy.deepcopy(self._averaged).to(CPU)
        learning, validation, *_ = (*(self._profit(actor, inputs) for inputs in self._scored), None)
        self.checkpoints.append(Checkpoint(updates, learning or 0.0, validation))
        if self.best is self.checkpoints[-1]:
            self.best_actor = actor

    @torch.inference_mode()
    def _profit(self, actor: Actor, inputs: Inputs) -> float:
        """Return the mean policy's net profit. In a basket, that of an average symbol, on a sample of the bars."""
        lineup, accounts = inputs.lineup, checkpoint_accounts(len(inputs.lineup.span))
        bars = min(len(lineup.span) // accounts, max(map(len, lineup.stretches)))
        starts = lineup.rows.stop - bars * np.arange(1, accounts + 1)
        if lineup.market.is_basket:
            starts = (possible := lineup.starts(bars))[np.arange(accounts) * len(possible) // accounts]
        with tuned_for(actor, exact=True):
            book = play(lineup, starts, bars, self.rules, SharedPolicy(actor, inputs, starts, bars, sample=False)).book
        close_out_all(book)
        return round(float(book.accounts["balance"].sum()) / 100 - accounts * lineup.market.terms.deposit, 2)

    def start_from(self, actor: Actor) -> None:
        """Take over a trained actor's weights."""
        for own in (self.learner.actor, self._averaged):
            own.load_state_dict(actor.state_dict())

    def _modules(self) -> dict[str, nn.Module]:
        return {"learner": self.learner, "averaged": self._averaged, "best": self.best_actor}

    def state(self) -> dict[str, NDArray[Any]]:
        """Return all but ``rounds_done`` and ``checkpoints`` that the next round needs."""
        moments = self.updater.optimiser.state_dict()["state"]
        groups = {name: weights_of(module.state_dict()) for name, module in self._modules().items()}
        groups["optimiser"] = ungrouped({str(index): weights_of(values) for index, values in moments.items()})
        groups["passes"] = pack([one.shifted(-self._lineup.rows.start) for one in self._own_passes])
        return ungrouped(groups)

    def restore(self, state: Mapping[str, NDArray[Any]], rounds_done: int, checkpoints: Sequence[Checkpoint]) -> None:
        groups = grouped(state)
        for name, module in self._modules().items():
            load_weights(module, groups[name])
        moments = {
            int(index): {name: torch.tensor(value) for name, value in values.items()}
            for index, values in grouped(groups.get("optimiser", {})).items()
        }
        optimiser = self.updater.optimiser
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        self._own_passes = [one.shifted(self._lineup.rows.start) for one in unpack(groups["passes"])]
        self.rounds_done, self.checkpoints = rounds_done, list(checkpoints)


def train_policy(
    market: Market,
    span: range,
    agent: Agent,
    settings: TrainingSettings,
    seed: int,
    device: torch.device,
    progress: Progress = SILENT,
) -> Policy:
    """Train a policy, reading and storing nothing, as a study's jobs need."""
    trainer = Trainer(market, span, agent, settings, {}, seed, device)
    list(trainer.rounds(progress))
    return trainer.policy
