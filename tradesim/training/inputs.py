"""Observations at unit scale, ready for a network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tradesim.account.actions import ActionRules
from tradesim.arrays import Floats, Singles
from tradesim.market.features import ATR, FEATURE_COUNT, MOVE, TIME_SIZE, Features, compute_features
from tradesim.market.market import Market
from tradesim.training.settings import TrainingSettings

INPUT_LIMIT = 5.0
"""Scaled inputs are clipped here, so that a shock unlike any in training cannot drive a network wild."""


def market_size(settings: TrainingSettings) -> int:
    return settings.window_bars * FEATURE_COUNT + TIME_SIZE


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
        return _standardised(values, self.feature_mean, self.feature_spread)

    def accounts(self, vectors: NDArray[Any]) -> Singles:
        return _standardised(vectors, self.account_mean, self.account_spread)


def _standardised(values: NDArray[Any], mean: Singles, spread: Singles) -> Singles:
    scaled: Singles = (values - mean) / spread
    return np.minimum(np.maximum(scaled, -INPUT_LIMIT, out=scaled), INPUT_LIMIT, out=scaled)  # Faster than clip.


def fit_scaler(market: Market, span: range, settings: TrainingSettings, rules: ActionRules) -> Scaler:
    features = compute_features(market.bars, span, settings.window_bars, settings.time_inputs)
    values = features.values.astype(np.float64)
    mean, spread = values.mean(axis=0), values.std(axis=0)
    # A column that never varied, such as a missing volume, taught nothing. It stays silent if it varies later.
    spread[spread <= 1e-6 * np.abs(mean)] = np.inf
    usual_move = max(values[:, MOVE].std(), market.symbol.point)
    bar_risk = usual_move * rules.max_lots * _lot_worth(market, span.start, span.start + 1)[0]
    share, lots = bar_risk / market.terms.deposit, rules.max_lots
    account_mean = [0, 1, 0, 0, 0, 0, 0, 0]
    account_spread = [2 * share, 4 * share, 2 * share, lots, lots, 4 * share, 4 * share, 8 * share]
    return Scaler(*(np.array(part, np.float32) for part in (mean, spread, account_mean, account_spread, [bar_risk])))


def _lot_worth(market: Market, start: int, stop: int) -> Floats:
    """The money that one lot gains when the price rises by one, on each bar."""
    return market.symbol.contract_size * market.conversion.rates[start:stop]


class Inputs:
    """The market's side of every observation in a span. It does not depend on the account, so it is made once."""

    def __init__(
        self, market: Market, span: range, settings: TrainingSettings, scaler: Scaler, device: torch.device
    ) -> None:
        self.scaler, self.device, self.span = scaler, device, span
        features = compute_features(market.bars, span, settings.window_bars, settings.time_inputs)
        # Newest first, a window is one stretch of memory, and all of them are overlapping views of one table.
        table = torch.from_numpy(scaler.features(features.values)[::-1].copy()).to(device)
        self._windows = table.view(-1).unfold(0, settings.window_bars * FEATURE_COUNT, FEATURE_COUNT)
        self._times = torch.from_numpy(features.times[::-1].copy()).to(device)
        self._lot_values = torch.from_numpy(self._read_lot_values(market, features)).to(device)

    def _read_lot_values(self, market: Market, features: Features) -> Singles:
        own_bars = features.values[self.span.start - features.first_bar :]
        margin = market.bars.open[self.span.start : self.span.stop] / market.terms.leverage
        worth = _lot_worth(market, self.span.start, self.span.stop)
        return np.stack([own_bars[:, MOVE] * worth, own_bars[:, ATR] * worth, margin * worth], axis=1, dtype=np.float32)

    def market(self, bars: Tensor) -> Tensor:
        """What is known just before each of ``bars`` opens: the window, newest bar first, then the time."""
        rows = self.span.stop - bars
        return torch.cat([self._windows.index_select(0, rows), self._times.index_select(0, rows)], dim=1)

    def lot_values(self, bars: Tensor) -> Tensor:
        """Each bar's own move, ATR and margin, in money for one lot. For rewards only: a policy must not see them."""
        return self._lot_values.index_select(0, bars - self.span.start)
