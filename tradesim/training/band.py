"""Following a forecast outside a no-trade band: the actor of ``linear``, and the yardstick of every other agent."""

from itertools import product

import numpy as np
import torch
from torch import Tensor, nn

from tradesim.account.actions import ActionRules
from tradesim.account.observation import LONG_LOTS, SHORT_LOTS
from tradesim.base.arrays import Floats
from tradesim.base.jit import compiled
from tradesim.training.agent import Actor
from tradesim.training.forecast.forecaster import HORIZON_BARS, OUTLOOK_SIZE, from_outlook
from tradesim.training.inputs import Inputs
from tradesim.training.rewards import Rewards
from tradesim.training.settings import TrainingSettings

_HOLDING_BARS = (0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 32)
"""The bars over which a change of position may be asked to earn its costs."""


@compiled
def follow_band(low: Floats, high: Floats, dead_zone: float, least_change: float, positions: Floats) -> None:
    """Write the position on each bar of an account that moves only as far as the nearer edge of the band."""
    held = 0.0
    for bar in range(len(positions)):
        wanted = min(max(min(max(held, low[bar]), high[bar]), -1.0), 1.0)
        if abs(wanted) < dead_zone:
            held = 0.0
        elif wanted * held <= 0 or abs(wanted - held) >= least_change:
            held = wanted
        positions[bar] = held


class Band(Actor):
    """Holds what it has while that lies between the forecast less the costs of buying, and plus those of selling."""

    def __init__(self, settings: TrainingSettings, copies: int | None) -> None:
        super().__init__()
        self.edges = nn.Parameter(torch.zeros(*([copies] if copies else []), OUTLOOK_SIZE, 2))

    def encode(self, market: Tensor) -> Tensor:
        edges: Tensor = from_outlook(market[..., :OUTLOOK_SIZE]) @ self.edges
        return edges

    def act(self, code: Tensor, account: Tensor, sample: bool) -> Tensor:
        held = account[..., LONG_LOTS] - account[..., SHORT_LOTS]
        wanted = held.maximum(code[..., 0]).minimum(code[..., 1])
        wanted = (wanted + torch.randn_like(wanted) if sample else wanted).clamp(-1, 1)
        widest = torch.ones_like(wanted)
        return torch.stack([wanted.relu(), widest, widest, (-wanted).relu(), widest, widest], dim=-1)


def band_edges(horizon: int, holding_bars: float) -> Floats:
    """Return the two edges as sums of the forecasts, then of the costs of buying, selling and the two swaps."""
    edges = np.zeros((OUTLOOK_SIZE, 2))
    edges[horizon] = 1
    edges[len(HORIZON_BARS) :] = np.array([[-1, 0], [0, 1], [-1, 0], [0, 1]]) / holding_bars
    return edges


def best_edges(inputs: Inputs, rewards: Rewards, rules: ActionRules) -> Floats:
    """Return the band with the highest expected reward on these bars. If none gains, it is one that stays out."""
    span = inputs.span
    seen = inputs.market(torch.arange(span.start, span.stop, device=inputs.device))
    outlook, positions = from_outlook(seen[:, :OUTLOOK_SIZE].cpu().double().numpy()), np.zeros(len(span))

    def reward(edges: Floats) -> float:
        low, high = edges.T @ outlook.T
        follow_band(low, high, rules.dead_zone, rules.rebalance_step, positions)
        return float(rewards.expected(np.r_[0, positions[:-1]], positions, slice(len(span))).net.sum())

    bands = [band_edges(*band) for band in product(range(len(HORIZON_BARS)), _HOLDING_BARS)]
    return max([np.zeros((OUTLOOK_SIZE, 2)), *bands], key=reward)
