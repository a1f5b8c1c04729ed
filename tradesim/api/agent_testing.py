"""Testing an agent."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tradesim.account.actions import ActionRules
from tradesim.agents import AgentName, find_agent
from tradesim.api.backtesting import report_bars, result, shortfalls, shows_progress
from tradesim.api.checks import check_seed
from tradesim.api.models import model_by_id
from tradesim.api.sizes import check_training
from tradesim.api.training import LEAST_BARS
from tradesim.arrays import Singles
from tradesim.engines.batch import Decide, Engine, run_policy
from tradesim.errors import TradesimError
from tradesim.market.features import first_tradable_bar
from tradesim.market.market import Market
from tradesim.market.spans import Moment, dated_span, split_for_test, warmed_up
from tradesim.progress import SILENT, Progress
from tradesim.results import Backtest, ModelUsed, Run
from tradesim.training.conduct import conduct_notes, validation_notes
from tradesim.training.devices import find_device
from tradesim.training.feature_notes import feature_notes
from tradesim.training.findings import finding
from tradesim.training.interface import Interface, Tested
from tradesim.training.models import newest_model, outdated_note
from tradesim.training.resuming import Training
from tradesim.training.settings import LIMITS, split_limits
from tradesim.workspace.folder import Workspace

ENGINES = ("backtrader", "batch")
FIRST_TRAINING_BARS = 500_000
"""A test that has to train first does so on all the bars before it, up to this many."""


def backtest_agent(
    market: Market,
    agent: "AgentName | None" = None,
    *,
    model: str | None = None,
    start: Moment = None,
    end: Moment = None,
    sample: bool = False,
    engine: str = "backtrader",
    recipe: str | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int | None = None,
    device: str = "auto",
    workspace: str | os.PathLike[str] | None = None,
    progress: Progress = SILENT,
) -> Backtest:
    """Test the agent's newest model for this market, or ``model``. With no ``start``, on the last fifth of the bars.

    With no model, one is first trained on the bars before the test, and saved.
    """
    check_seed(seed)
    run_on = find_engine(engine)
    runs_on, folder, notes = find_device(device, progress), Workspace(workspace), []
    asked = span_to_test(market, start, end)
    settings, limits = split_limits(settings or {})

    if model:
        tested = model_by_id(folder, model, market, agent, recipe, settings)
    else:
        kind = find_agent(agent or "")
        found = newest_model(folder, kind, market, recipe, settings)
        if found is None:
            chosen = kind.settings(recipe or "default", settings)
            first_bar = first_tradable_bar(chosen.window_bars)
            warmed_up(market, asked, first_bar, 1, "a test")
            earlier = range(max(asked.start - FIRST_TRAINING_BARS, 0), asked.start)
            job = f"{kind.name} has no model for {market.name}, and training one on the bars before the test"
            earlier = warmed_up(market, earlier, first_bar, LEAST_BARS, job)
            check_training(kind, chosen, earlier)
            notes += outdated_note(folder, kind, market, chosen)
            progress.say(f"{kind.name} has no such model for {market.name} yet, so one is trained first.")
            training = Training(
                folder, market, earlier, kind, recipe or "default", chosen, seed or 0, runs_on, progress
            )
            found = training.run(train_on=False)
            notes.append(f"There was no model, so {found.id} was trained on the bars before the test, and saved.")
            notes += [f"In training: {note}" for note in market.notes(earlier) if note not in market.notes(asked)]
        tested = found

    card = tested.card
    span = warmed_up(market, asked, first_tradable_bar(tested.policy.settings.window_bars), 1, "a test")
    if shows_progress(span, progress):
        run_on = _reporting(run_on, progress)
    policy = tested.policy.limited(market, span, limits, card.costs["deposit"])
    played = policy.test(market, span, sample_seed=(seed or 0) if sample else None, engine=run_on)
    notes += warm_up_note(asked, span)
    if seed not in (None, card.seed) and not sample:
        notes.append(f"--seed {seed} changed nothing: the model has seed {card.seed}. Run train with it for another.")
    notes += [*shortfalls(market, asked, start, end), *tested.differences(market), *validation_notes(card)]
    changed = {name: value for name, value in tested.changed.items() if name not in (*LIMITS, "max_lots")}
    parameters = {"recipe": card.recipe, **changed, "seed": card.seed}
    parameters["policy"] = f"sampled with seed {seed or 0}" if sample else "mean"
    used = ModelUsed(tested.id, card.trained_from, card.trained_to)
    learned_bars = len(policy.settings.learning_span(range(card.bar_count)))
    return policy_result(market, span, policy, played, card.agent, engine, parameters, notes, used, learned_bars)


def policy_result(
    market: Market,
    span: range,
    interface: Interface,
    played: Tested,
    name: str,
    engine: str,
    parameters: Mapping[str, object],
    notes: Sequence[str],
    used: ModelUsed,
    training_bars: int,
) -> Backtest:
    """Return a policy's test with its limits, its conduct and what it learned."""
    rules, settings = interface.rules, interface.settings
    size = {"risk": rules.risk_pct} if rules.risk_pct else {"max_lots": rules.max_lots}
    limits = {**size, "max_drawdown": settings.max_drawdown, "side": settings.side}
    notes = [*notes, *feature_notes(interface, market, span), *conduct_notes(market, span, played, rules)]
    test = result(market, span, played.run, name, engine, {**parameters, **limits}, notes, used)
    return replace(test, finding=finding(interface, market, span, played, training_bars))


def _reporting(engine: Engine, progress: Progress) -> Engine:
    """The same engine, which also says how far it has come."""

    def run(market: Market, span: range, rules: ActionRules, decide: Decide) -> Run:
        def reported(step: int, accounts: Singles) -> Singles:
            report_bars(progress, step, len(span))
            return decide(step, accounts)

        finished = engine(market, span, rules, reported)
        report_bars(progress, len(span), len(span))
        return finished

    return run


def span_to_test(market: Market, start: Moment, end: Moment) -> range:
    asked = dated_span(market, start, end)
    return split_for_test(asked)[1] if start is None else asked


def warm_up_note(asked: range, span: range) -> list[str]:
    return [f"The first {span.start - asked.start} bars only warmed the indicators up."] * (span.start > asked.start)


def find_engine(name: str) -> Engine:
    if name not in ENGINES:
        raise TradesimError(f"Unknown engine {name!r}. Choose from: {', '.join(ENGINES)}.")
    if name == "batch":
        return run_policy
    from tradesim.strategies.adapter import run_agent

    return run_agent
