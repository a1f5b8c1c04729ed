"""Bringing observations and rewards to unit scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tradesim.account.actions import ActionRules
from tradesim.arrays import Floats, Singles
from tradesim.market.features import TIME_SIZE
from tradesim.market.market import Market
from tradesim.training.settings import TrainingSettings

INPUT_LIMIT = 5.0
"""Scaled inputs are clipped here, so that a shock unlike any in training cannot drive a network wild."""


def market_size(settings: TrainingSettings) -> int:
    return settings.window_bars * len(settings.feature_names) + TIME_SIZE


@dataclass(frozen=True, eq=False)
class Scaler:
    """Fitted once, on the bars that are learned from, and then frozen."""

    feature_mean: Singles
    feature_spread: Singles
    account_mean: Singles
    account_spread: Singles
    bar_risk: Singles
    """One number: a bar's usual gain or loss on the largest position, in money. The unit of rewards."""

    def features(self, values: Singles) -> Singles:
        """An unknown value counts as the mean."""
        return np.nan_to_num(_standardised(values, self.feature_mean, self.feature_spread), copy=False)

    def accounts(self, vectors: NDArray[Any]) -> Singles:
        return _standardised(vectors, self.account_mean, self.account_spread)


def _standardised(values: NDArray[Any], mean: Singles, spread: Singles) -> Singles:
    scaled: Singles = (values - mean) / spread
    return np.minimum(np.maximum(scaled, -INPUT_LIMIT, out=scaled), INPUT_LIMIT, out=scaled)  # Faster than clip.


def fit_scaler(market: Market, span: range, settings: TrainingSettings, rules: ActionRules) -> Scaler:
    features = settings.market_features(market, span)
    values = features.values.astype(np.float64)
    values[:, np.isnan(values).all(axis=0)] = 0
    mean, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    # A column that never varied, such as a missing volume, taught nothing. It stays silent if it varies later.
    spread[spread <= 1e-6 * np.abs(mean)] = np.inf
    usual_move = max(features.moves.astype(np.float64).std(), market.symbol.point)
    bar_risk = usual_move * rules.max_lots * lot_worth(market, span.start, span.start + 1)[0]
    share, lots = bar_risk / market.terms.deposit, rules.max_lots
    account_mean = [0, 1, 0, 0, 0, 0, 0, 0]
    account_spread = [2 * share, 4 * share, 2 * share, lots, lots, 4 * share, 4 * share, 8 * share]
    return Scaler(*(np.array(part, np.float32) for part in (mean, spread, account_mean, account_spread, [bar_risk])))


def lot_worth(market: Market, start: int, stop: int) -> Floats:
    """The money that one lot gains when the price rises by one, on each bar."""
    return market.symbol.contract_size * market.conversion.rates[start:stop]
