"""Training an agent."""

import os
from collections.abc import Mapping

from tradesim.agents import AgentName, find_agent
from tradesim.api.checks import check_seed
from tradesim.api.sizes import check_training
from tradesim.market.features import first_tradable_bar
from tradesim.market.market import Market
from tradesim.market.spans import Moment, training_span, warmed_up
from tradesim.progress import SILENT, Progress
from tradesim.training.devices import find_device
from tradesim.training.models import Model
from tradesim.training.resuming import Training
from tradesim.workspace.folder import Workspace
from tradesim.workspace.origins import split_origins
from tradesim.workspace.trials import TrialLog

LEAST_BARS = 200


def train(
    market: Market,
    agent: AgentName,
    *,
    start: Moment = None,
    end: Moment = None,
    recipe: str | None = None,
    settings: Mapping[str, object] | None = None,
    fresh: bool = False,
    seed: int = 0,
    device: str = "auto",
    workspace: str | os.PathLike[str] | None = None,
    progress: Progress = SILENT,
) -> Model:
    """Train from the stored passes, and save the best checkpoint as a new model.

    The same call again resumes an interrupted run, or trains a finished one on, unless ``fresh``.
    """
    check_seed(seed)
    kind, runs_on, recipe = find_agent(agent), find_device(device, progress), recipe or "default"
    chosen = kind.settings(recipe, settings or {})
    span = training_span(market, start, end)
    span = warmed_up(market, span, first_tradable_bar(chosen.window_bars), LEAST_BARS, "training")
    check_training(kind, chosen, span)
    for note in market.notes(span):
        progress.say(note)
    folder = Workspace(workspace)
    if origins := split_origins(settings)[1]:  # So that any test of the model knows which bars chose its settings.
        TrialLog(folder).add_origins(market.name, origins)
    return Training(folder, market, span, kind, recipe, chosen, seed, runs_on, progress).run(fresh=fresh)
