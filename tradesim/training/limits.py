"""Refusing networks and passes that would not fit in memory, before any is made."""

import torch

from tradesim.base.errors import TradesimError
from tradesim.replay.passes import MAX_STEPS
from tradesim.training.agent import Agent
from tradesim.training.devices import CPU, seeded
from tradesim.training.settings import TrainingSettings

MAX_ACTOR_WEIGHTS = 10_000_000
"""Fresh networks play 32 at a time, which then takes 1.3 GB."""


def check_actor(agent: Agent, settings: TrainingSettings) -> None:
    with seeded(CPU), torch.device("meta"):
        weights = sum(weight.numel() for weight in agent.make_actor(settings, None).parameters())
    if weights > MAX_ACTOR_WEIGHTS:
        raise TradesimError(
            f"These settings make an actor of {weights:,} weights, and the limit is {MAX_ACTOR_WEIGHTS:,}. "
            "Use narrower layers or a shorter window_bars."
        )


def check_training(agent: Agent, settings: TrainingSettings, span: range) -> None:
    check_actor(agent, settings)
    played = settings.first_passes + (settings.rounds - 1) * settings.round_passes
    held = max(settings.first_passes, min(played, settings.own_passes + settings.round_passes))
    steps = held * min(settings.pass_bars, len(span))
    if steps > MAX_STEPS:
        raise TradesimError(
            f"These settings would hold {steps:,} steps of training's own passes, and the limit is {MAX_STEPS:,}. "
            "Lower first_passes, round_passes, own_passes or pass_bars."
        )
