"""Putting an actor to work for an engine."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tradesim.base.arrays import Ints, Singles
from tradesim.training.agent import Actor
from tradesim.training.inputs import Inputs

_ENCODED_BARS = 65_536
"""The most bars whose codes are held at once."""
_ENCODER_ROWS = 2_048
"""Rows in one call of the encoder: few enough to stay in the processor's cache."""
_FEWEST_ROWS = 16


class SharedPolicy:
    """One actor trading any number of accounts. Call it under ``torch.inference_mode``, with steps in order."""

    def __init__(self, actor: Actor, inputs: Inputs, first_bars: Sequence[int] | Ints, bars: int, sample: bool) -> None:
        self._actor, self._inputs, self._bars, self._sample = actor, inputs, bars, sample
        self._first_bars = np.asarray(first_bars)
        self._starts = np.unique(self._first_bars)
        all_fit = np.ptp(self._starts) + bars <= _ENCODED_BARS
        self._stretch = bars if all_fit else max(_ENCODED_BARS // len(self._starts), 1)
        self._codes = self._rows = torch.empty(0)

    def __call__(self, step: int, accounts: Singles) -> Singles:
        offset = step % self._stretch
        if not offset:
            self._encode(step)
        code = self._codes[offset] if len(self._starts) == 1 else self._codes.index_select(0, self._rows + offset)
        account = torch.from_numpy(self._inputs.scaler.accounts(accounts))
        return self._actor.act(code, account.to(self._inputs.device), self._sample).cpu().numpy()

    def _encode(self, step: int) -> None:
        """Encode each bar that any account meets in the coming stretch, once."""
        stretch = min(self._stretch, self._bars - step)
        own_bars = np.diff(self._starts, append=self._starts[-1] + stretch).clip(max=stretch)
        bars = np.concatenate([np.arange(start, start + n) for start, n in zip(self._starts, own_bars, strict=True)])
        pieces = torch.split(torch.from_numpy(bars + step).to(self._inputs.device), _ENCODER_ROWS)
        self._codes = torch.cat([self._actor.encode(self._inputs.market(piece)) for piece in pieces])
        self._rows = torch.from_numpy(np.searchsorted(bars, self._first_bars)).to(self._inputs.device)


class SeparatePolicies:
    """An actor with a copy for each account, sampling. Call it as ``SharedPolicy``."""

    def __init__(self, actors: Actor, inputs: Inputs, first_bars: Ints, bars: int) -> None:
        self._actors, self._inputs, self._bars = actors, inputs, bars
        self._first_bars = torch.from_numpy(first_bars).to(inputs.device)
        self._stretch = max(4 * _ENCODER_ROWS // len(first_bars), 1)
        self._codes: Sequence[Tensor] = ()

    def __call__(self, step: int, accounts: Singles) -> Singles:
        offset = step % self._stretch
        if not offset:
            steps = torch.arange(step, min(step + self._stretch, self._bars), device=self._inputs.device)
            bars = self._first_bars[:, None] + steps
            market = self._inputs.market(bars.view(-1)).view(*bars.shape, -1)
            self._codes = torch.split(self._actors.encode(market), 1, dim=1)
        account = torch.from_numpy(self._inputs.scaler.accounts(accounts)[:, None]).to(self._inputs.device)
        return self._actors.act(self._codes[offset], account, True)[:, 0].cpu().numpy()


class PortfolioPolicy:
    """One actor trading each symbol of a lineup, on their common clock. Call it as ``SharedPolicy``."""

    def __init__(self, actor: Actor, inputs: Inputs, sample: bool) -> None:
        self._actor, self._inputs, self._sample = actor, inputs, sample
        self._rows = torch.from_numpy(inputs.lineup.coming_rows)
        self._stretch, self._first = max(_ENCODER_ROWS // self._rows.shape[1], 1), 0
        self._codes: Sequence[Tensor] = ()

    def __call__(self, step: int, accounts: Singles) -> Singles:
        if step - self._first >= len(self._codes):
            rows = self._rows[step : step + self._stretch]
            # A lone row would be multiplied by another routine, and round otherwise than in a backtest.
            padded = rows.view(-1).repeat(-(-_FEWEST_ROWS // rows.numel()))
            codes = self._actor.encode(self._inputs.market(padded))[: rows.numel()]
            self._first, self._codes = step, torch.split(codes, rows.shape[1])
        account = torch.from_numpy(self._inputs.scaler.accounts(accounts))
        return self._actor.act(self._codes[step - self._first], account, self._sample).numpy()
