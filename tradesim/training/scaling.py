"""Bringing observations and rewards to unit scale."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tradesim.account.actions import ActionRules
from tradesim.account.observation import ACCOUNT_SIZE, LONG_LOTS, SHORT_LOTS
from tradesim.account.sizing import lot_worth
from tradesim.base.arrays import Singles
from tradesim.features.volatility import volatility
from tradesim.features.windows import TIME_SIZE
from tradesim.market.market import Market
from tradesim.training.forecast.forecaster import OUTLOOK_SIZE
from tradesim.training.settings import TrainingSettings

INPUT_LIMIT = 5.0
"""Scaled inputs are clipped here, so that a shock unlike any in training cannot drive a network wild."""
_MONEY_SPREADS = np.array([2, 4, 2, 0, 0, 4, 4, 8])
"""Of each account input that is money, in a bar's risk."""


def market_size(settings: TrainingSettings) -> int:
    """Return how many numbers a policy sees of the market."""
    return (OUTLOOK_SIZE if settings.forecast else settings.window_bars * len(settings.feature_names)) + TIME_SIZE


@dataclass(frozen=True, eq=False)
class Scaler:
    """Fitted once, on the bars that are learned from, and then frozen."""

    feature_mean: Singles
    feature_spread: Singles
    account_mean: Singles
    account_spread: Singles
    bar_risk: Singles
    """One number: a bar's usual gain or loss on the largest position, in money, on the deposit."""

    def features(self, values: Singles) -> Singles:
        """Standardise features. An unknown value counts as the mean."""
        return np.nan_to_num(_standardised(values, self.feature_mean, self.feature_spread), copy=False)

    def accounts(self, vectors: NDArray[Any]) -> Singles:
        return _standardised(vectors, self.account_mean, self.account_spread)

    def resized(self, market: Market, span: range, trained: ActionRules, rules: ActionRules) -> Self:
        """Return the scaler under which an account with ``rules`` looks like one with the ``trained`` rules."""
        growth = 1.0
        if rules.risk_pct and trained.risk_pct:
            growth = rules.risk_pct / trained.risk_pct
        elif rules.risk_pct and np.isfinite(self.account_spread[0]):
            growth = _MONEY_SPREADS[0] * _risk_share(market, span.start - 1, rules) / self.account_spread[0]
        spread = self.account_spread * np.float32(growth)
        spread[[LONG_LOTS, SHORT_LOTS]] = rules.max_lots or 1
        return replace(self, account_spread=spread)


def _standardised(values: NDArray[Any], mean: Singles, spread: Singles) -> Singles:
    scaled: Singles = (values - mean) / spread
    return np.minimum(np.maximum(scaled, -INPUT_LIMIT, out=scaled), INPUT_LIMIT, out=scaled)  # Faster than clip.


def fit_scaler(market: Market, span: range, settings: TrainingSettings, rules: ActionRules) -> Scaler:
    parts = settings.lineup(market, span).parts
    each = [settings.market_features(*part, pooled=market.is_basket) for part in parts]
    values = np.concatenate([features.values for features in each], dtype=np.float64)
    (market, span), features = parts[0], each[0]  # Under a risk, any symbol of a basket gives the same scale of money.
    values[:, np.isnan(values).all(axis=0)] = 0
    mean, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    # A column that never varied, such as a missing volume, taught nothing. It stays silent if it varies later.
    spread[spread <= 1e-6 * np.abs(mean)] = np.inf
    usual_move = max(features.moves.astype(np.float64).std(), market.symbol.point)
    bar_risk = usual_move * rules.max_lots * lot_worth(market, span.start, span.start + 1)[0]
    if rules.risk_pct:
        bar_risk = market.terms.deposit * _risk_share(market, max(span.stop - 1, 0), rules)
    # An expected reward depends on the position alone, so the rest of the account would only be noise.
    shown = 1 if settings.reward or not settings.forecast else np.inf
    account_spread = np.where(_MONEY_SPREADS, _MONEY_SPREADS.clip(min=1) * shown, 0) * bar_risk / market.terms.deposit
    account_spread[[LONG_LOTS, SHORT_LOTS]] = rules.max_lots or 1
    account_mean = np.eye(ACCOUNT_SIZE)[1]  # Equity is near the balance.
    return Scaler(*(np.array(part, np.float32) for part in (mean, spread, account_mean, account_spread, [bar_risk])))


def _risk_share(market: Market, bar: int, rules: ActionRules) -> float:
    """Return a bar's usual gain or loss on the largest position, as a share of equity."""
    return float(rules.risk_pct / 100 / np.sqrt(volatility(market.bars).bars_a_year[bar]))
