"""Refusing networks and passes that would not fit in memory, before any is made."""

import torch

from tradesim.base.errors import TradesimError
from tradesim.market.market import Market
from tradesim.replay.passes import MAX_STEPS
from tradesim.training.agent import Agent
from tradesim.training.devices import CPU, seeded
from tradesim.training.settings import TrainingSettings

MAX_ACTOR_WEIGHTS = 10_000_000
"""Fresh networks play 32 at a time, which then takes 1.3 GB."""
MAX_BASKET_BARS = 4_000_000
"""Of all its symbols together. A million take about 2 GB."""


def check_actor(agent: Agent, settings: TrainingSettings) -> None:
    with seeded(CPU), torch.device("meta"):
        weights = sum(weight.numel() for weight in agent.make_actor(settings, None).parameters())
    if weights > MAX_ACTOR_WEIGHTS:
        raise TradesimError(
            f"These settings make an actor of {weights:,} weights, and the limit is {MAX_ACTOR_WEIGHTS:,}. "
            "Use narrower layers or a shorter window_bars."
        )


def check_training(agent: Agent, settings: TrainingSettings, market: Market, span: range) -> None:
    settings.action_rules(market, span)
    if market.is_basket and (bars := sum(len(own) for _, own in market.parts(span))) > MAX_BASKET_BARS:
        raise TradesimError(
            f"The basket has {bars:,} bars to train on, and the limit is {MAX_BASKET_BARS:,}. Train on fewer with "
            "train --from or --train-bars, or take a longer --timeframe."
        )
    check_actor(agent, settings)
    played = settings.first_passes + (settings.rounds - 1) * settings.round_passes
    held = max(settings.first_passes, min(played, settings.own_passes + settings.round_passes))
    steps = held * min(settings.pass_bars, len(span))
    if steps > MAX_STEPS:
        raise TradesimError(
            f"These settings would hold {steps:,} steps of training's own passes, and the limit is {MAX_STEPS:,}. "
            "Lower first_passes, round_passes, own_passes or pass_bars."
        )
