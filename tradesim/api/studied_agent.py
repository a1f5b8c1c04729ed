"""An agent in a study."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from tradesim.account.actions import ActionRules
from tradesim.account.books import read_run
from tradesim.account.stepping import close_out_all
from tradesim.agents import AgentName, find_agent
from tradesim.api.sizes import check_training
from tradesim.engines.batch import Decide, play
from tradesim.market.features import first_tradable_bar
from tradesim.market.market import Market
from tradesim.plugins import names_a_file
from tradesim.progress import Progress
from tradesim.results import Run
from tradesim.studies.executors import Outcome
from tradesim.studies.gpus import job_device
from tradesim.studies.parcel import Parcel
from tradesim.studies.ranges import Between, Space, Values
from tradesim.studies.statistics import equity_changes, sharpe_per_bar
from tradesim.studies.stitching import Leg, funded, leg_of
from tradesim.training.agent import Agent
from tradesim.training.policy import Policy
from tradesim.training.settings import TrainingSettings
from tradesim.training.trainer import Trainer


class StudiedAgent:
    engine = "batch"
    is_random = True

    def __init__(self, agent: AgentName, recipe: str, settings: Mapping[str, object], device: str) -> None:
        self._agent, self._recipe, self._fixed, self._device = agent, recipe, dict(settings), device
        self._parcels: dict[str, Parcel] = {}
        """The files of the agent, and of any features and reward that its settings name."""
        with self._loaded({}) as (kind, _):
            self.name = kind.name

    def identity(self) -> list[object]:
        return [self.name, self.settings({}), sorted(parcel.digest for parcel in self._parcels.values())]

    def settings(self, values: Values) -> Values:
        with self._loaded(values) as (_, settings):
            return settings.model_dump(mode="json")

    def changes(self, values: Values) -> Values:
        with self._loaded(values) as (kind, _):
            return {**kind.recipes[self._recipe], **self._fixed, **values}

    def check(self, space: Space) -> None:
        for name, each in space.items():
            for value in (each.at(0), each.at(1), each.at(each.steps)) if isinstance(each, Between) else each.values:
                self.settings({name: value})

    def first_bar(self, values: Values) -> int:
        with self._loaded(values) as (_, settings):
            return first_tradable_bar(settings.window_bars)

    def check_training(self, span: range) -> None:
        with self._loaded({}) as (kind, settings):
            check_training(kind, settings, span)

    def fit(self, market: Market, span: range, candidates: Sequence[Values], seed: int, progress: Progress) -> Outcome:
        with self._loaded(candidates[0]) as (kind, settings):
            policy = self._train(kind, settings, market, span, seed, progress, lambda _: True)
            return _packed(policy, {"chosen": candidates[0]})

    def trial(
        self,
        market: Market,
        training: range,
        validation: range,
        values: Values,
        seed: int,
        least_early_score: float | None,
        progress: Progress,
    ) -> Outcome:
        found: dict[str, object] = {"chosen": values, "early_score": None}

        def score(policy: Policy) -> float:
            return sharpe_per_bar(equity_changes(policy.test(market, validation).run))

        def goes_on(policy: Policy) -> bool:
            found["early_score"] = early = score(policy)
            if least_early_score is not None and early < least_early_score:
                found["score"] = None
            return "score" not in found

        with self._loaded(values) as (kind, settings):
            training = range(max(training.start, first_tradable_bar(settings.window_bars)), training.stop)
            policy = self._train(kind, settings, market, training, seed, progress, goes_on)
            return Outcome(found) if "score" in found else _packed(policy, found | {"score": score(policy)})

    def _train(
        self,
        kind: Agent,
        settings: TrainingSettings,
        market: Market,
        span: range,
        seed: int,
        progress: Progress,
        goes_on: Callable[[Policy], bool],
    ) -> Policy:
        """``goes_on`` is asked once, after half of the rounds."""
        check_training(kind, settings, span)
        trainer = Trainer(market, span, kind, settings, [], seed, job_device(self._device))
        for done in range(1, settings.rounds + 1):
            for updates in trainer.run_round():
                progress.advance(f"Training {kind.name}", updates, settings.rounds * settings.round_updates)
            if done == settings.rounds // 2 and not goes_on(trainer.policy):
                break
        return trainer.policy

    def trade(self, market: Market, span: range, fitted: Outcome, seed: int, balance: float) -> Leg:
        legs = []

        def engine(market: Market, span: range, rules: ActionRules, decide: Decide) -> Run:
            book = play(market, [span.start], len(span), rules, decide, keep_deals=True).book
            close_out_all(book)
            legs.append(leg_of(read_run(market, book), book.accounts[0]))
            return legs[0].run

        with self._loaded(fitted.values["chosen"]) as (kind, settings):
            policy = Policy.restored(kind, settings, fitted.values["rules"], dict(fitted.arrays))
            policy.test(funded(market, balance), span, engine=engine)
        return legs[0]

    @contextmanager
    def _loaded(self, values: Values) -> Iterator[tuple[Agent, TrainingSettings]]:
        with ExitStack() as stack:

            def at_hand(value: Any) -> Any:
                if isinstance(value, list | tuple):
                    return list(map(at_hand, value))
                if not (isinstance(value, str) and names_a_file(value)):
                    return value
                if value not in self._parcels:
                    self._parcels[value] = Parcel.of(value)
                return stack.enter_context(self._parcels[value].at_hand())

            kind, given = find_agent(at_hand(self._agent)), self._fixed | values
            yield kind, kind.settings(self._recipe, {name: at_hand(value) for name, value in given.items()})


def _packed(policy: Policy, values: Values) -> Outcome:
    return Outcome(values | {"rules": policy.rules.as_stored()}, policy.arrays())
