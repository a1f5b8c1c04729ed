"""A trained actor with all that it needs in order to trade."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import torch

from tradesim.account.actions import ActionRules
from tradesim.account.lineup import Lineup
from tradesim.base.arrays import Arrays, Floats, Singles
from tradesim.base.progress import SILENT, Progress
from tradesim.engines.batch import Decide, Engine, run_policy
from tradesim.market.market import Market
from tradesim.training.acting import PortfolioPolicy
from tradesim.training.agent import Actor, Agent
from tradesim.training.band import Band
from tradesim.training.devices import CPU, seeded, tuned_for
from tradesim.training.forecast.forecaster import Forecaster
from tradesim.training.inputs import Inputs
from tradesim.training.interface import Interface, Tested
from tradesim.training.scaling import Scaler
from tradesim.training.settings import TrainingSettings
from tradesim.training.weights import grouped, load_weights, ungrouped, weights_of


@dataclass(frozen=True, eq=False)
class Policy(Interface):
    actor: Actor
    band: Floats | None = None
    """The edges with which ``linear`` would follow the same forecast."""

    def arrays(self) -> Arrays:
        """Return all that was learned, for storing."""
        groups = {"actor": weights_of(self.actor.state_dict()), "scaler": asdict(self.scaler)}
        groups |= {} if self.band is None else {"band": {"edges": self.band}}
        return ungrouped(groups | {"forecaster": asdict(self.forecaster)} if self.forecaster else groups)

    @classmethod
    def restored(cls, agent: Agent, settings: TrainingSettings, rules: Mapping[str, Any], arrays: Arrays) -> Self:
        """Return the policy whose ``arrays`` were stored."""
        with seeded(CPU):  # The throwaway first weights must not move the caller's random numbers.
            actor = agent.make_actor(settings, None)
        groups = grouped(arrays)
        load_weights(actor, groups.get("actor", {}))
        forecaster = Forecaster(**groups["forecaster"]) if settings.forecast else None
        band = groups.get("band", {}).get("edges")
        return cls(
            settings, settings.limiting(ActionRules(**rules)), Scaler(**groups["scaler"]), forecaster, actor, band
        )

    def test(
        self,
        market: Market,
        span: range,
        *,
        sample_seed: int | None = None,
        engine: Engine = run_policy,
        progress: Progress = SILENT,
    ) -> Tested:
        """Trade one account at the policy's mean, or sampling if given a seed.

        Always in float32 on the CPU, where one account is both fastest and repeatable.
        """
        with torch.inference_mode(), seeded(CPU, sample_seed or 0), tuned_for(self.actor, exact=True):
            inputs = Inputs(self.settings.lineup(market, span), self, CPU)
            policy = PortfolioPolicy(self.actor, inputs, sample=sample_seed is not None)
            return self.trade(inputs.lineup, policy, inputs.forecasts, engine, progress)

    def linear(self) -> Self | None:
        """Return ``linear`` on the same forecast, if its band was fitted."""
        if self.band is None:
            return None
        actor = Band(self.settings, None)
        actor.edges.data.copy_(torch.tensor(self.band))
        return replace(self, actor=actor, band=None)

    def decider(self, lineup: Lineup) -> tuple[Decide, Singles | None]:
        """Return the mean policy on a lineup, to be called at any time, and its forecasts."""
        inputs = Inputs(lineup, self, CPU)
        policy = PortfolioPolicy(self.actor, inputs, sample=False)

        def decide(step: int, accounts: Singles) -> Singles:
            with torch.inference_mode(), tuned_for(self.actor, exact=True):
                return policy(step, accounts)

        return decide, inputs.forecasts
