"""A span's market inputs as tensors on a device."""

import numpy as np
import torch
from torch import Tensor

from tradesim.arrays import Singles
from tradesim.market.features import ATR, FEATURE_COUNT, MOVE, Features, compute_features
from tradesim.market.market import Market
from tradesim.training.scaling import Scaler, lot_worth
from tradesim.training.settings import TrainingSettings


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
        worth = lot_worth(market, self.span.start, self.span.stop)
        return np.stack([own_bars[:, MOVE] * worth, own_bars[:, ATR] * worth, margin * worth], axis=1, dtype=np.float32)

    def market(self, bars: Tensor) -> Tensor:
        """What is known just before each of ``bars`` opens: the window, newest bar first, then the time."""
        rows = self.span.stop - bars
        return torch.cat([self._windows.index_select(0, rows), self._times.index_select(0, rows)], dim=1)

    def lot_values(self, bars: Tensor) -> Tensor:
        """Each bar's own move, ATR and margin, in money for one lot. For rewards only: a policy must not see them."""
        return self._lot_values.index_select(0, bars - self.span.start)
