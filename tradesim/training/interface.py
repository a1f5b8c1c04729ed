"""What observations and actions mean. A policy works only through the interface that it was trained with."""

from dataclasses import dataclass, replace

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.arrays import Singles
from tradesim.market.features import Features
from tradesim.market.market import Market
from tradesim.training.scaling import Scaler, fit_scaler
from tradesim.training.settings import TrainingSettings


@dataclass(frozen=True, eq=False)
class Interface:
    settings: TrainingSettings
    rules: ActionRules
    scaler: Scaler

    def features(self, market: Market, span: range) -> Features:
        """Scaled."""
        features = self.settings.checked_features(market, span)
        return replace(features, values=self.scaler.features(features.values))


def fit_interface(market: Market, span: range, settings: TrainingSettings) -> Interface:
    rules = settings.action_rules(market, span)
    return Interface(settings, rules, fit_scaler(market, span, settings, rules))


def to_shares(actions: Singles) -> Singles:
    """Outside learners act from -1 to 1; the account takes shares from 0 to 1."""
    return np.asarray(actions, np.float32) * 0.5 + 0.5
