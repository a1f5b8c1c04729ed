"""Training an agent."""

from typing import Unpack

from tradesim.agents import AgentName, find_agent
from tradesim.features.windows import first_tradable_bar
from tradesim.jobs.context import Context, Data, Options
from tradesim.market.spans import LEAST_TRAINING_BARS, training_span, warmed_up
from tradesim.training.devices import find_device
from tradesim.training.limits import check_training
from tradesim.training.models import Model
from tradesim.training.resuming import Training
from tradesim.workspace.trials import TrialLog


def train(data: Data, agent: AgentName, *, fresh: bool = False, **options: Unpack[Options]) -> Model:
    """Train from the stored passes, and save the best checkpoint as a new model.

    The same call again resumes an interrupted run, or trains a finished one on, unless ``fresh``.
    """
    context, kind = Context.of(data, options), find_agent(agent)
    market, progress, recipe = context.market, context.progress, context.recipe or "default"
    device, chosen = find_device(context.device, progress), kind.settings(recipe, context.settings)
    span = training_span(market, context.start, context.end)
    span = warmed_up(market, span, first_tradable_bar(chosen.window_bars), LEAST_TRAINING_BARS, "training")
    check_training(kind, chosen, market, span)
    for note in market.notes(span):
        progress.say(note)
    if context.origins:  # So that any test of the model knows which bars chose its settings.
        TrialLog(context.workspace).add_origins(market.name, context.origins)
    training = Training(context.workspace, market, span, kind, recipe, chosen, context.seed or 0, device, progress)
    return training.run(fresh=fresh)
