"""A trained actor with all that it needs in order to trade."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from tradesim.account.actions import ACTION_SIZE, ActionRules
from tradesim.arrays import Singles
from tradesim.engines.batch import Decide, run_policy
from tradesim.market.market import Market
from tradesim.results import Run
from tradesim.training.acting import SharedPolicy
from tradesim.training.agent import Actor
from tradesim.training.devices import CPU, seeded, tuned_for
from tradesim.training.inputs import Inputs
from tradesim.training.interface import Interface

Engine = Callable[[Market, range, ActionRules, Decide], Run]


class Tested(NamedTuple):
    run: Run
    actions: Singles


@dataclass(frozen=True, eq=False)
class Policy(Interface):
    actor: Actor

    def test(
        self, market: Market, span: range, *, sample_seed: int | None = None, engine: Engine = run_policy
    ) -> Tested:
        """Trade one account at the policy's mean, or sampling if given a seed.

        Always in float32 on the CPU, where one account is both fastest and repeatable.
        """
        actions = np.zeros((len(span), ACTION_SIZE), np.float32)
        with torch.inference_mode(), seeded(CPU, sample_seed or 0), tuned_for(self.actor, exact=True):
            inputs = Inputs(market, span, self.settings, self.scaler, CPU)
            policy = SharedPolicy(self.actor, inputs, [span.start], len(span), sample=sample_seed is not None)

            def decide(step: int, accounts: Singles) -> Singles:
                actions[step] = action = policy(step, accounts)
                return action

            return Tested(engine(market, span, self.rules, decide), actions)
