"""Small trainings, for tests that need a learner but not a good one."""

import numpy as np
import pytest
import torch

from tradesim.agents import find_agent
from tradesim.market.market import build_market
from tradesim.market.synthetic import plant, synthetic_symbol
from tradesim.market.terms import Terms
from tradesim.training.agent import Actor
from tradesim.training.devices import CPU
from tradesim.training.trainer import Trainer

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")

BRIEF = {
    "rounds": 2,
    "round_updates": 6,
    "checkpoint_updates": 3,
    "settling_updates": 0,
    "first_passes": 8,
    "round_passes": 4,
    "pass_bars": 60,
    "batch_size": 32,
    "validation_share": 0.2,
}
SPAN = range(100, 600)
"""Its learning bars end at 500."""


def planted_market(bars=None):
    return build_market(bars or plant("momentum", 800, seed=7).bars, synthetic_symbol(), Terms())


def brief_trainer(agent, market=None, *, stored=(), seed=0, device=CPU, recipe="default", **settings):
    kind = find_agent(agent)
    return Trainer(
        market or planted_market(),
        SPAN,
        kind,
        kind.settings(recipe, BRIEF | settings),
        {"SYNTHETIC-H1": stored},
        seed,
        device,
    )


def finished(trainer, capture=None):
    """After its remaining rounds, with updates replayed by ``capture`` or else eager."""
    trainer.updater.capture = capture
    while trainer.rounds_done < BRIEF["rounds"]:
        list(trainer.run_round())
    return trainer


def trained(agent, market=None, **options):
    return finished(brief_trainer(agent, market, **options))


def flat_weights(module):
    return np.concatenate([weight.detach().cpu().numpy().ravel() for weight in module.parameters()])


class Spy(Actor):
    """Trades at random, and remembers all that it was shown."""

    def __init__(self):
        super().__init__()
        self.shown = []

    def encode(self, market):
        return market

    def act(self, code, account, sample):
        self.shown.append(torch.cat([code.expand(*account.shape[:-1], -1), account], dim=-1).flatten(0, -2))
        return torch.rand(*account.shape[:-1], 6)
