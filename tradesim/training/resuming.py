"""A training that is stored after every round, so that it can be stopped at any moment and taken up again."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch

from tradesim.base.progress import Progress
from tradesim.base.text import counted
from tradesim.data.bars import format_time
from tradesim.features.windows import FEATURES_VERSION
from tradesim.market.market import Market
from tradesim.replay.store import PassStore
from tradesim.training.agent import Agent
from tradesim.training.feature_changes import extra_rows
from tradesim.training.models import Model, load_model, save_model
from tradesim.training.settings import TrainingSettings
from tradesim.training.trainer import Checkpoint, DivergedError, Trainer
from tradesim.workspace.cards import ModelCard, TrainingCard, model_shelf, training_shelf
from tradesim.workspace.container import DamagedFileError
from tradesim.workspace.fingerprints import comparable_costs, costs_digest, warm_up_digest
from tradesim.workspace.folder import Entry, Workspace


@dataclass(frozen=True, eq=False)
class Training:
    workspace: Workspace
    market: Market
    span: range
    agent: Agent
    recipe: str
    settings: TrainingSettings
    seed: int
    device: torch.device
    progress: Progress
    parent: Model | None = None
    """The model whose actor it starts from."""

    @property
    def _family(self) -> str:
        """Return how the ids begin of all trainings on these very bars and costs, with this agent, recipe and seed."""
        market, span = self.market, self.span
        bars = [market.name, market.bars.digest(span, extra=False)]
        bars += [warm_up_digest(market, span, self.settings.window_bars) or ""]
        if self.settings.features != "article" or self.settings.extra_features:
            # They may rest on older bars, on other columns, or on files that a user's code reads.
            features = (self.settings.checked_features(*part) for part in self.settings.lineup(market, span).parts)
            bars += [hashlib.sha256(one.values.tobytes()).hexdigest() for one in features]
        bars += [self.parent.id] if self.parent else []
        costs = [
            comparable_costs(market),
            costs_digest(market, span),
            self.settings.action_rules(market, self.span).unlimited().as_stored(),
        ]
        recipe = "default" if self.recipe == "classic" else self.recipe  # Its name in format 1.
        return f"{self.agent.name}-training-{_digest([*bars, *costs, self.seed, recipe, FEATURES_VERSION])}"

    def run(self, *, fresh: bool = False, train_on: bool = True) -> Model:
        """Take up an unfinished run. A finished one is trained on for as many rounds again, if ``train_on``."""
        say, shelf, rounds = self.progress.say, training_shelf(self.workspace), self.settings.rounds
        training_id = self._family + _digest(_lasting(self.settings))[:6]
        with self.workspace.locked(
            training_id, lambda: say("Waiting for another command that runs the same training.")
        ):
            with self.workspace.unchanging():
                entry = None if fresh else self._stored()
                card, state = shelf.read(entry) if entry else (None, {})
                finished = model_shelf(self.workspace).find(card.model_id) if card and card.model_id else None
                if finished and not train_on:
                    earlier = load_model(self.workspace, finished, self.agent, self.settings.extra_features)
                    if earlier.policy.settings.rounds == rounds:
                        return earlier
                    finished = None  # It had more rounds or fewer, so it is not the model that was asked for.

            trainer, first_round = self._trainer(), 0
            if entry and card and (finished or not card.model_id):
                try:
                    trainer.restore(state, card.rounds_done, [Checkpoint(*row) for row in card.checkpoints])
                except (KeyError, RuntimeError, ValueError) as error:
                    raise DamagedFileError(entry.path, "its weights do not fit its settings") from error
                training_id, first_round = entry.id, card.rounds_done if finished else card.first_round
                if finished:
                    say(f"Training on from {finished.id}, which is kept. Pass --fresh to start over.")
                else:
                    say(f"Resuming after round {card.rounds_done - first_round} of {rounds}.")

            def store(model_id: str | None) -> None:
                done: dict[str, Any] = {
                    "first_round": first_round,
                    "rounds_done": trainer.rounds_done,
                    "model_id": model_id,
                }
                shelf.add(
                    self.market.name, training_id, TrainingCard(**self._described(trainer) | done), trainer.state()
                )

            try:
                for done in trainer.rounds(self.progress, first_round):
                    if done < rounds:
                        store(None)
            except DivergedError as error:
                kept = "Earlier models are unchanged"
                if trainer.best:
                    kept = f"The best checkpoint before that is saved as {self._save_model(trainer).id}"
                raise DivergedError(f"{error} {kept}. Try a lower learning_rate.") from error
            model = self._save_model(trainer)
            store(model.id)
            return model

    def _stored(self) -> Entry | None:
        """Return the training that this one continues. Settings are compared as read, since a release may add some."""
        shelf, family = training_shelf(self.workspace), self._family
        for entry in reversed(shelf.entries(self.market.name)):
            if entry.id.startswith(family):
                settings = self.agent.settings_type.checked(shelf.card(entry).settings, str(entry.path))
                if _lasting(settings) == _lasting(self.settings):
                    return entry
        return None

    def _described(self, trainer: Trainer) -> dict[str, Any]:
        """Return what the cards of a training and of its model both say."""
        return {
            "agent": self.agent.name,
            "recipe": self.recipe,
            "settings": self.settings.model_dump(mode="json"),
            "changed": self.agent.changed(self.recipe, self.settings),
            "seed": self.seed,
            "trained_from": int(self.market.bars.time[self.span.start]),
            "trained_to": self.market.end_time(self.span),
            "checkpoints": list(trainer.checkpoints),
        }

    def _trainer(self) -> Trainer:
        market, settings, say = self.market, self.settings, self.progress.say
        learning = settings.learning_span(self.span)
        rules, parts = settings.action_rules(market, self.span).unlimited(), settings.lineup(market, learning).parts
        stored = {
            one.name: PassStore(self.workspace, one).usable(own, market.end_time(self.span), rules)
            for one, own in parts
        }
        passes, bars = {name: one.passes for name, one in stored.items()}, sum(len(own) for _, own in parts)
        held_back = len(self.span) - len(learning)
        choosing = f"{held_back:,} to choose the checkpoint, " if held_back else ""
        say(
            f"Training {self.agent.name} on {market.name} from {format_time(market.bars.time[self.span.start])[:16]} "
            f"until {format_time(market.end_time(self.span))[:16]}: {counted(bars, 'bar')} to learn from, "
            f"{choosing}{counted(sum(map(len, passes.values())), 'stored pass', 'stored passes')}, "
            f"device {self.device}."
        )
        for reason, count in sum((one.skipped for one in stored.values()), Counter[str]()).items():
            say(f"Left out {counted(count, 'stored pass', 'stored passes')} made with {reason}.")
        trainer = Trainer(market, self.span, self.agent, settings, passes, self.seed, self.device)
        if self.parent:
            trainer.start_from(self.parent.policy.actor)
        return trainer

    def _save_model(self, trainer: Trainer) -> Model:
        market, best = self.market, trainer.best
        card = ModelCard(
            **self._described(trainer),
            market=market.name,
            symbols=market.basket_symbols,
            rules=trainer.rules.as_stored(),
            costs=comparable_costs(market),
            features_version=FEATURES_VERSION,
            learned_to=market.end_time(trainer.learning),
            bar_count=len(self.span),
            bars_digest=market.bars.digest(self.span, extra=False),
            warm_up_digest=warm_up_digest(market, self.span, self.settings.window_bars) or "",
            costs_digest=costs_digest(market, self.span),
            chosen_updates=best.updates if best else 0,
        )
        return save_model(self.workspace, card, trainer.policy, extra_rows(self.settings, market, self.span))


def _lasting(settings: TrainingSettings) -> dict[str, Any]:
    """Return the settings that a training cannot change on the way."""
    return settings.model_dump(exclude={"rounds"})


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:10]
