"""A training that is stored after every round, so that it can be stopped at any moment and taken up again."""

import hashlib
import json
from dataclasses import asdict, dataclass

import torch

from tradesim.market.bars import format_time
from tradesim.market.features import FEATURES_VERSION
from tradesim.market.market import Market
from tradesim.progress import Progress
from tradesim.replay.store import PassStore, comparable_costs
from tradesim.text import counted
from tradesim.training.agent import Agent
from tradesim.training.models import Model, load_model, save_model
from tradesim.training.settings import TrainingSettings
from tradesim.training.trainer import Checkpoint, DivergedError, Trainer
from tradesim.workspace.cards import ModelCard, TrainingCard, model_shelf, training_shelf
from tradesim.workspace.folder import Workspace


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

    @property
    def id(self) -> str:
        """The same for any two trainings of which one may continue the other."""
        market = self.market
        facts = [market.name, market.bars.digest(self.span), market.costs(), self.seed, self.recipe, FEATURES_VERSION]
        facts += [self.settings.model_dump(exclude={"rounds"}), asdict(self.settings.action_rules(market))]
        return f"{self.agent.name}-training-{hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:12]}"

    def run(self, *, fresh: bool = False, train_on: bool = True) -> Model:
        """Take up an unfinished run. A finished one is trained on for as many rounds again, if ``train_on``."""
        say, shelf, training_id = self.progress.say, training_shelf(self.workspace), self.id
        with self.workspace.locked(
            training_id, lambda: say("Waiting for another command that runs the same training.")
        ):
            entry = None if fresh else shelf.find(training_id)
            card, state = shelf.read(entry) if entry else (None, {})
            finished = model_shelf(self.workspace).find(card.model_id) if card and card.model_id else None
            if finished and not train_on:
                return load_model(self.workspace, finished, self.agent)

            trainer, first_round = self._trainer(), 0
            if card and (finished or not card.model_id):
                trainer.restore(state, card.rounds_done, [Checkpoint(*row) for row in card.checkpoints])
                first_round = card.rounds_done if finished else card.first_round
                if finished:
                    say(f"Training on from {finished.id}, which is kept. Pass --fresh to start over.")
                else:
                    say(f"Resuming after round {card.rounds_done - first_round} of {self.settings.rounds}.")

            model = None
            while model is None:
                self._run_round(trainer, first_round)
                if trainer.rounds_done >= first_round + self.settings.rounds:
                    model = self._save_model(trainer)
                card = TrainingCard(
                    agent=self.agent.name,
                    first_round=first_round,
                    rounds_done=trainer.rounds_done,
                    checkpoints=list(trainer.checkpoints),
                    model_id=model.id if model else None,
                )
                shelf.add(self.market.name, training_id, card, trainer.state())
            return model

    def _trainer(self) -> Trainer:
        market, settings, say = self.market, self.settings, self.progress.say
        learning = settings.learning_span(self.span)
        stored = PassStore(self.workspace, market).usable(
            learning, market.end_time(self.span), settings.action_rules(market)
        )
        held_back = len(self.span) - len(learning)
        say(
            f"Training {self.agent.name} on {market.name} from {format_time(market.bars.time[self.span.start])[:16]} "
            f"until {format_time(market.end_time(self.span))[:16]}: {counted(len(learning), 'bar')} to learn from, "
            f"{held_back:,} to choose the checkpoint, {counted(len(stored.passes), 'stored pass', 'stored passes')}, "
            f"device {self.device}."
        )
        for reason, count in stored.skipped.items():
            say(f"Left out {counted(count, 'stored pass', 'stored passes')} made with {reason}.")
        return Trainer(market, self.span, self.agent, settings, stored.passes, self.seed, self.device)

    def _run_round(self, trainer: Trainer, first_round: int) -> None:
        settings, number = self.settings, trainer.rounds_done - first_round + 1
        rounds = max(settings.rounds, number)
        try:
            for updates in trainer.run_round():
                status = f"round {number}/{rounds}"
                if trainer.checkpoints and (profit := trainer.checkpoints[-1].validation_profit) is not None:
                    status += f", validation {profit:+,.0f}"
                done = updates - first_round * settings.round_updates
                self.progress.advance(f"Training {self.agent.name}", done, rounds * settings.round_updates, status)
        except DivergedError as error:
            kept = "Earlier models are unchanged"
            if trainer.best:
                kept = f"The best checkpoint before that is saved as {self._save_model(trainer).id}"
            raise DivergedError(f"{error} {kept}. Try a lower learning_rate.") from error

    def _save_model(self, trainer: Trainer) -> Model:
        market, best = self.market, trainer.best
        card = ModelCard(
            agent=self.agent.name,
            market=market.name,
            recipe=self.recipe,
            settings=self.settings.model_dump(mode="json"),
            seed=self.seed,
            rules=asdict(trainer.rules),
            costs=comparable_costs(market),
            features_version=FEATURES_VERSION,
            trained_from=int(market.bars.time[self.span.start]),
            learned_to=market.end_time(trainer.learning),
            trained_to=market.end_time(self.span),
            bar_count=len(self.span),
            bars_digest=market.bars.digest(self.span),
            checkpoints=list(trainer.checkpoints),
            chosen_updates=best.updates if best else 0,
        )
        return save_model(self.workspace, card, self.settings, trainer.scaler, trainer.best_actor)
