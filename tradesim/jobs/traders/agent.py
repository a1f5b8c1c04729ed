"""An agent as a trader."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch

from tradesim.account.run import Run
from tradesim.agents import AgentName, find_agent
from tradesim.base.plugins import names_a_file
from tradesim.base.progress import Progress
from tradesim.brokers.pilot import Pilot
from tradesim.evidence.backtest import Backtest, ModelUsed
from tradesim.evidence.finding import Series
from tradesim.features.windows import first_tradable_bar
from tradesim.jobs.context import Context
from tradesim.jobs.models import stored_model
from tradesim.jobs.ranges import Values, Vary
from tradesim.jobs.traders.conduct import validation_notes
from tradesim.jobs.traders.findings import series_of
from tradesim.jobs.traders.policies import PolicyTest, policy_pilot
from tradesim.jobs.traders.records import find_engine, training_notes
from tradesim.jobs.traders.trader import Trader, TrialBars
from tradesim.jobs.workers.code_files import CodeFiles
from tradesim.jobs.workers.executors import JobResult
from tradesim.jobs.workers.gpus import check_device, job_device
from tradesim.market.market import Market
from tradesim.market.spans import LEAST_TRAINING_BARS, warmed_up
from tradesim.training.agent import Agent
from tradesim.training.devices import find_device
from tradesim.training.limits import check_training
from tradesim.training.models import Model, outdated_note
from tradesim.training.policy import Policy
from tradesim.training.resuming import Training
from tradesim.training.settings import LIMITS, TrainingSettings, split_limits
from tradesim.training.trainer import Trainer, train_policy

_CLASSIC_RANGES = {"caution": "0.0..4.0", "discount": "0.3..0.95", "input_rent": "0.0..1.5", "window_bars": "10,20,40"}
_FORECAST_RANGES = {"caution": "0.0..2.0", "discount": "0.5..0.95", "rebalance_step": "0.05..0.4"}
_RANGES = {"dead_zone": "0.05..0.4", "learning_rate": "5e-4..1e-2:log", "weight_decay": "0.01..1.0:log"}


class AgentTrader(Trader):
    def __init__(
        self, agent: AgentName | None, context: Context, model: str | None, sample: bool, engine: str | None
    ) -> None:
        self._agent, self._model, self._sample, self._engine = agent, model, sample, engine or "backtrader"
        self._recipe, self._fixed, self._device = context.recipe, dict(context.settings), context.device
        self._files: dict[str, CodeFiles] = {}
        """Those of the agent, and of any features and reward that its settings name."""

    def test(self, context: Context) -> Backtest:
        """Test the model named, or else the agent's newest. With none, one is first trained on the earlier bars."""
        market, seed, engine = context.market, context.seed, find_engine(self._engine)
        model, policy, notes = self._found(context, lambda bars: PolicyTest(context, bars, self._engine).span)
        card, test = model.card, PolicyTest(context, policy.settings.window_bars, self._engine)
        sample_seed = (seed or 0) if self._sample else None
        played = policy.test(market, test.span, sample_seed=sample_seed, engine=engine, progress=context.progress)
        if seed not in (None, card.seed) and not self._sample:
            notes.append(
                f"--seed {seed} changed nothing: the model has seed {card.seed}. Run train with it for another."
            )
        notes += [*model.differences(market), *validation_notes(card)]
        parameters = _parameters(model) | {"policy": f"sampled with seed {sample_seed}" if self._sample else "mean"}
        used = ModelUsed(model.id, card.trained_from, card.trained_to)
        learned_bars = len(policy.settings.learning_span(range(card.bar_count)))
        tested = test.record(policy, played, card.agent, parameters, notes, used, learned_bars)
        updates, profits, _ = zip(*card.account_profits(), strict=True)
        linear = policy.linear()
        yardstick = linear and linear.test(market, test.span).run
        more: dict[str, Any] = {
            "learning_profit": Series(updates, tuple(round(one, 2) for one in profits)) if len(updates) > 1 else None,
            "linear_equity": yardstick and series_of(yardstick.time, yardstick.equity),
        }
        return replace(tested, finding=tested.finding and replace(tested.finding, **more))

    def pilot(self, context: Context, span: range) -> Pilot:
        def tested(window_bars: int) -> range:
            return range(max(span.start, first_tradable_bar(window_bars)), span.stop)

        model, policy, notes = self._found(context, tested)
        for note in (*notes, *model.differences(context.market)):
            context.progress.say(note)
        used = ModelUsed(model.id, model.card.trained_from, model.card.trained_to)
        return policy_pilot(policy, policy.decider, model.card.agent, _parameters(model), used)

    def _found(self, context: Context, tested: Callable[[int], range]) -> tuple[Model, Policy, list[str]]:
        """Return the model, its policy under the user's limits, and notes. ``tested`` gives the bars, by the window."""
        device, (settings, limits) = find_device(context.device, context.progress), split_limits(self._fixed)
        model, notes = stored_model(context, self._agent, self._model, settings), list[str]()
        if model is None:
            model, notes = self._first_model(context, settings, device, tested)
        span = tested(model.policy.settings.window_bars)
        return model, model.policy.limited(context.market, span, limits, model.card.costs["deposit"]), notes

    def _first_model(
        self, context: Context, settings: Values, device: torch.device, tested_for: Callable[[int], range]
    ) -> tuple[Model, list[str]]:
        market, kind, recipe = context.market, find_agent(self._agent or ""), self._recipe or "default"
        chosen = kind.settings(recipe, settings)
        tested = tested_for(chosen.window_bars)
        earlier = range(max(tested.start - self.usual_training_bars, 0), min(tested.start, len(market.bars)))
        job = f"{kind.name} has no model for {market.name}, and training one on the bars before the test"
        earlier = warmed_up(market, earlier, first_tradable_bar(chosen.window_bars), LEAST_TRAINING_BARS, job)
        check_training(kind, chosen, market, earlier)
        notes = outdated_note(context.workspace, kind, market, chosen)
        context.progress.say(f"{kind.name} has no such model for {market.name} yet, so one is trained first.")
        training = Training(
            context.workspace, market, earlier, kind, recipe, chosen, context.seed or 0, device, context.progress
        )
        model = training.run(train_on=False)
        notes.append(f"There was no model, so {model.id} was trained on the bars before the test, and saved.")
        return model, notes + training_notes(market, earlier, tested)

    def identity(self) -> list[object]:
        return [self.name, self.settings({}), sorted(files.digest for files in self._files.values())]

    def settings(self, values: Values) -> Values:
        with self._loaded(values) as (_, settings):
            return settings.model_dump(mode="json")

    def changes(self, values: Values) -> Values:
        with self._loaded(values) as (kind, _):
            return {**kind.recipes[self._recipe or "default"], **self._fixed, **values}

    def shown_settings(self) -> Values:
        return {"recipe": self._recipe or "default", **self._fixed}

    def usual_ranges(self) -> Vary:
        settings = self.settings({})
        ranges = _RANGES | (_FORECAST_RANGES if settings["forecast"] else _CLASSIC_RANGES)
        return {name: text for name, text in ranges.items() if name in settings and name not in self._fixed}

    def check_device(self, progress: Progress, *, on_cluster: bool) -> None:
        check_device(self._device, progress, on_cluster=on_cluster)

    @cached_property
    def name(self) -> str:
        with self._loaded({}) as (kind, _):
            return kind.name

    def check_training(self, market: Market, span: range) -> None:
        with self._loaded({}) as (kind, settings):
            check_training(kind, settings, market, span)

    def fit(
        self, market: Market, span: range, candidates: Sequence[Values], seed: int, progress: Progress
    ) -> JobResult:
        with self._loaded(candidates[0]) as (kind, settings):
            policy = train_policy(market, span, kind, settings, seed, job_device(self._device), progress)
            return _packed(policy, {"chosen": candidates[0]})

    def trial(self, bars: TrialBars, values: Values, seed: int, least: float | None, progress: Progress) -> JobResult:
        market, early = bars.market, None
        with self._loaded(values) as (kind, settings):
            span = range(max(bars.training.start, first_tradable_bar(settings.window_bars)), bars.training.stop)
            check_training(kind, settings, market, span)
            trainer = Trainer(market, span, kind, settings, {}, seed, job_device(self._device))
            for done in trainer.rounds(progress):
                if done == settings.rounds // 2:
                    early = self.objective(run := trainer.policy.test(market, bars.validation).run)
                    if least is not None and early < least:
                        return self.scored(bars, JobResult({"chosen": values, "is_pruned": True}), run, early)
            run = trainer.policy.test(market, bars.validation).run
            return self.scored(bars, _packed(trainer.policy, {"chosen": values}), run, early)

    def trade(self, market: Market, span: range, fitted: JobResult, seed: int, peak_equity: float = 0) -> Run:
        with self._loaded(fitted.values["chosen"]) as (kind, settings):
            policy = Policy.restored(kind, settings, fitted.values["rules"], dict(fitted.arrays))
            return policy.after_peak(peak_equity).test(market, span).run

    @contextmanager
    def _loaded(self, values: Values) -> Iterator[tuple[Agent, TrainingSettings]]:
        with ExitStack() as stack:

            def at_hand(value: Any) -> Any:
                if isinstance(value, list | tuple):
                    return list(map(at_hand, value))
                if not (isinstance(value, str) and names_a_file(value)):
                    return value
                if value not in self._files:
                    self._files[value] = CodeFiles.of(value)
                return stack.enter_context(self._files[value].at_hand())

            kind, given = find_agent(at_hand(self._agent or "")), self._fixed | values
            yield (
                kind,
                kind.settings(self._recipe or "default", {name: at_hand(value) for name, value in given.items()}),
            )


def _parameters(model: Model) -> Values:
    changed = {name: value for name, value in model.changed.items() if name not in (*LIMITS, "max_lots")}
    return {"recipe": model.card.recipe, **changed, "seed": model.card.seed}


def _packed(policy: Policy, values: Values) -> JobResult:
    return JobResult(values | {"rules": policy.rules.as_stored()}, policy.arrays())
