"""A span's market inputs as tensors on a device."""

import numpy as np
import torch
from torch import Tensor

from tradesim.account.lineup import Lineup
from tradesim.account.sizing import lot_worth
from tradesim.base.arrays import Singles
from tradesim.features.windows import Features
from tradesim.training.interface import Interface


class Inputs:
    """The market's side of every observation in a span. It does not depend on the account, so it is made once."""

    def __init__(self, lineup: Lineup, interface: Interface, device: torch.device) -> None:
        self.scaler, self.device, self.lineup, self.span = interface.scaler, device, lineup, lineup.rows
        features = interface.features(lineup)
        self.forecasts = features.forecasts
        # Newest first, a window is one stretch of memory, and all of them are overlapping views of one table.
        table = torch.from_numpy(features.values[::-1].copy()).to(device)
        self._windows = table.view(-1).unfold(0, features.window_bars * table.shape[1], table.shape[1])
        self._times = torch.from_numpy(features.times[::-1].copy()).to(device)
        self._lot_values = torch.from_numpy(self._read_lot_values(features)).to(device)

    def _read_lot_values(self, features: Features) -> Singles:
        own_bars = slice(self.span.start - features.first_bar, None)
        parts, joined = self.lineup.parts, self.lineup.joined
        margin = joined([one.bars.open[own.start : own.stop] / one.terms.leverage for one, own in parts])
        worth = joined([lot_worth(one, own.start, own.stop) for one, own in parts])
        prices = (features.moves[own_bars], features.ranges[own_bars], margin)
        return np.stack([price * worth for price in prices], axis=1, dtype=np.float32)

    def market(self, bars: Tensor) -> Tensor:
        """Return what is known just before each of ``bars`` opens: the window, newest bar first, then the time."""
        rows = self.span.stop - bars
        return torch.cat([self._windows.index_select(0, rows), self._times.index_select(0, rows)], dim=1)

    def lot_values(self, bars: Tensor) -> Tensor:
        """Return each bar's own move, ATR and margin, in money for one lot.

        For rewards only: a policy must not see them.
        """
        return self._lot_values.index_select(0, bars - self.span.start)
