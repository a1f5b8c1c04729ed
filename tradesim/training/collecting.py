"""Playing passes, with a trained policy or with fresh random networks."""

from collections.abc import Iterator

import numpy as np
import torch

from tradesim.account.actions import ActionRules
from tradesim.account.lineup import Lineup
from tradesim.base.arrays import Ints
from tradesim.engines.batch import play
from tradesim.features.windows import first_tradable_bar
from tradesim.market.market import Market
from tradesim.replay.passes import Pass, passes_of
from tradesim.training.acting import SeparatePolicies, SharedPolicy
from tradesim.training.agent import Actor, Agent
from tradesim.training.devices import CPU, tuned_for
from tradesim.training.inputs import Inputs
from tradesim.training.interface import Interface
from tradesim.training.scaling import fit_scaler
from tradesim.training.settings import TrainingSettings

_GROUP_WEIGHTS = 4_000_000
"""Fresh networks play in groups whose weights together stay in the processor's cache."""
_GPU_GROUP_WEIGHTS = 400_000_000
"""A GPU wants them all at once, so that it meets the host once a bar. This bounds their memory."""
_SMALLEST_GROUP = 12
_SCALING_BARS = 500


def _random_starts(lineup: Lineup, count: int, bars: int) -> Ints:
    starts = lineup.starts(bars)
    drawn: Ints = starts[torch.randint(len(starts), (count,)).numpy()]
    return drawn


@torch.inference_mode()
def policy_passes(inputs: Inputs, actor: Actor, rules: ActionRules, count: int, pass_bars: int) -> list[Pass]:
    """Return passes of one sampling actor over the rows of ``inputs``, from random starts if there are more."""
    bars = min(pass_bars, max(map(len, inputs.lineup.stretches)))
    starts = _random_starts(inputs.lineup, count, bars)
    policy = SharedPolicy(actor, inputs, starts, bars, sample=True)
    with tuned_for(actor):
        return passes_of(play(inputs.lineup, starts, bars, rules.unlimited(), policy))


def shares_of(count: int, lineup: Lineup) -> list[int]:
    """Return how many of ``count`` passes each symbol gets, in proportion to its bars."""
    bars = np.cumsum([0, *map(len, lineup.stretches)])
    shares: list[int] = np.diff(np.rint(bars * count / bars[-1])).astype(int).tolist()
    return shares


def fresh_passes(
    market: Market,
    span: range,
    agent: Agent,
    settings: TrainingSettings,
    device: torch.device,
    count: int,
    pass_bars: int,
) -> Iterator[list[Pass]]:
    """Yield passes on one symbol that each have their own untrained network, a group at a time."""
    rules, bars = settings.action_rules(market, span).unlimited(), min(pass_bars, len(span))
    # Scaled on earlier bars only: a later training may cut these passes anywhere, and what follows must not show.
    earlier = range(max(span.start - _SCALING_BARS, first_tradable_bar(settings.window_bars)), span.start)
    lineup = Lineup(market, span)
    inputs = Inputs(lineup, Interface(settings, rules, fit_scaler(market, earlier, settings, rules), None), device)
    single = agent.make_actor(settings, None)
    weights = sum(weight.numel() for weight in single.parameters())
    group_weights = _GROUP_WEIGHTS if device == CPU else _GPU_GROUP_WEIGHTS
    groups = -(-count // max(group_weights // weights, _SMALLEST_GROUP))
    for starts in np.array_split(_random_starts(lineup, count, bars), groups):
        # Each weight is used once a bar, so rounding it to bfloat16 would cost more than it saves.
        with torch.inference_mode(), tuned_for(single, exact=True):
            actors = agent.make_actor(settings, len(starts)).to(device)
            played = play(lineup, starts, bars, rules, SeparatePolicies(actors, inputs, starts, bars))
        yield passes_of(played)
