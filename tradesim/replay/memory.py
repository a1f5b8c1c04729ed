"""Passes laid out on the learning device, and minibatches drawn from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tradesim.account.actions import ACTION_SIZE
from tradesim.account.layout import HISTORY_COLUMNS
from tradesim.account.observation import ACCOUNT_SIZE, account_vector
from tradesim.arrays import Singles
from tradesim.own_code import Code
from tradesim.replay.passes import Pass
from tradesim.training.inputs import Inputs
from tradesim.training.rewards import rewards

_COLUMNS = (HISTORY_COLUMNS, ACCOUNT_SIZE, ACTION_SIZE, 1, 1)


class Batch(NamedTuple):
    """Steps, one to a row. ``market`` and ``account`` are scaled, as a policy receives them."""

    market: Tensor
    account: Tensor
    action: Tensor
    next_market: Tensor
    next_account: Tensor
    before: Tensor
    """The raw account when the action was chosen, in money and lots."""
    after: Tensor
    alive: Tensor
    """0 where the step ended in ruin, else 1."""
    reward: Tensor
    """The user's own, or else the change in equity, in units of a bar's risk."""
    lot_gain: Tensor
    """What one long lot gained from the bar's open to its close, in money."""
    lot_range: Tensor
    """The ATR at the bar's close, in money for one lot."""
    lot_margin: Tensor


class Memory:
    """Every step is as likely to be drawn as any other."""

    def __init__(self, inputs: Inputs, passes: Sequence[Pass], own_reward: Code | None = None) -> None:
        self.inputs, self._own_reward = inputs, own_reward
        # A row for each decision, and one more for the state in which each pass ended.
        ends = np.cumsum([len(one) + 1 for one in passes])
        rows = np.zeros((ends[-1], sum(_COLUMNS)), np.float32)
        bars = np.empty(ends[-1], np.int64)
        for one, end in zip(passes, ends, strict=True):
            start = end - len(one) - 1
            self._write(one, rows[start:end])
            bars[start:end] = np.arange(one.first_bar, one.first_bar + len(one) + 1)
        self._rows = torch.from_numpy(rows).to(inputs.device)
        self._bars = torch.from_numpy(bars).to(inputs.device)
        self._steps = torch.from_numpy(np.delete(np.arange(len(rows)), ends - 1)).to(inputs.device)

    def _write(self, one: Pass, rows: Singles) -> None:
        raw, vectors, actions, alive, reward = np.split(rows, np.cumsum(_COLUMNS)[:-1], axis=1)
        earlier = np.concatenate([one.accounts[:1], one.accounts[:-1]])
        raw[:] = one.accounts
        vectors[:] = self.inputs.scaler.accounts(np.array(account_vector(earlier.T, one.accounts.T)).T)
        actions[:-1] = one.actions
        alive[:] = 1
        alive[-1] = not one.ruined
        bar_risk = float(self.inputs.scaler.bar_risk[0])
        reward[:-1, 0] = rewards(self._own_reward, one.accounts[:-1], one.accounts[1:], bar_risk)

    def __len__(self) -> int:
        return len(self._steps)

    def sample(self, size: int) -> Batch:
        steps = self._steps.index_select(0, torch.randint(len(self), (size,), device=self.inputs.device))
        bars = self._bars.index_select(0, steps)
        before, account, action, _, reward = self._rows.index_select(0, steps).split_with_sizes(_COLUMNS, dim=1)
        after, next_account, _, alive, _ = self._rows.index_select(0, steps + 1).split_with_sizes(_COLUMNS, dim=1)
        market, next_market = self.inputs.market(bars), self.inputs.market(bars + 1)
        lot_values = self.inputs.lot_values(bars).unbind(1)
        return Batch(
            market, account, action, next_market, next_account, before, after, alive[:, 0], reward[:, 0], *lot_values
        )
