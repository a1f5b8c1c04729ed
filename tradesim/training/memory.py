"""Passes laid out on the learning device, and minibatches drawn from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tradesim.account.actions import ACTION_SIZE
from tradesim.account.layout import EQUITY, HISTORY_COLUMNS
from tradesim.account.observation import ACCOUNT_SIZE, account_vector
from tradesim.base.arrays import Ints, Singles
from tradesim.replay.passes import Pass
from tradesim.training.inputs import Inputs
from tradesim.training.rewards import Rewards

_COLUMNS = (HISTORY_COLUMNS, ACCOUNT_SIZE, ACTION_SIZE, 1, 4)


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
    """The user's own, or else the change in equity, in units of a bar's risk. With a forecast, the expected one."""
    costs: Tensor
    """The part of an expected reward that was paid."""
    bar_risk: Tensor
    """A bar's usual gain or loss on the largest position, in money."""
    largest_lots: Tensor
    lot_gain: Tensor
    """What one long lot gained from the bar's open to its close, in money."""
    lot_range: Tensor
    """The ATR at the bar's close, in money for one lot."""
    lot_margin: Tensor

    def rows(self, which: slice) -> Batch:
        return Batch(*(column[which] for column in self))


class Memory:
    """Every step is as likely to be drawn as any other."""

    def __init__(self, inputs: Inputs, rewards: Rewards, passes: Sequence[Pass]) -> None:
        self.inputs, self.rewards = inputs, rewards
        # A row for each decision, and one more for the state in which each pass ended.
        ends = np.cumsum([len(one) + 1 for one in passes])
        rows = np.zeros((ends[-1], sum(_COLUMNS)), np.float32)
        bars = np.empty(ends[-1], np.int64)
        for one, end in zip(passes, ends, strict=True):
            start = end - len(one) - 1
            bars[start:end] = np.arange(one.first_bar, one.first_bar + len(one) + 1)
            self._write(one, bars[start:end], rows[start:end])
        self._rows = torch.from_numpy(rows).to(inputs.device)
        self._bars = torch.from_numpy(bars).to(inputs.device)
        self._steps = torch.from_numpy(np.delete(np.arange(len(rows)), ends - 1)).to(inputs.device)

    def _write(self, one: Pass, bars: Ints, rows: Singles) -> None:
        raw, vectors, actions, alive, worth = np.split(rows, np.cumsum(_COLUMNS)[:-1], axis=1)
        accounts, earlier = one.accounts, np.concatenate([one.accounts[:1], one.accounts[:-1]])
        largest = self.rewards.largest_lots(bars, accounts[:, EQUITY])
        unit_lots = largest if self.rewards.follows_risk else 1
        raw[:] = accounts
        vectors[:] = self.inputs.scaler.accounts(np.array(account_vector(earlier.T, accounts.T, unit_lots)).T)
        actions[:-1] = one.actions
        alive[:] = 1
        alive[-1] = not one.ruined
        reward = self.rewards.of(bars[:-1], accounts[:-1], one.actions, accounts[1:])
        worth[:-1] = np.array([*reward, self.rewards.bar_risk(accounts[:-1, EQUITY]), largest[:-1]]).T

    def __len__(self) -> int:
        return len(self._steps)

    def sample(self, size: int) -> Batch:
        steps = self._steps.index_select(0, torch.randint(len(self), (size,), device=self.inputs.device))
        bars = self._bars.index_select(0, steps)
        before, account, action, _, worth = self._rows.index_select(0, steps).split_with_sizes(_COLUMNS, dim=1)
        after, next_account, _, alive, _ = self._rows.index_select(0, steps + 1).split_with_sizes(_COLUMNS, dim=1)
        market, next_market = self.inputs.market(bars), self.inputs.market(bars + 1)
        values = (*worth.unbind(1), *self.inputs.lot_values(bars).unbind(1))
        return Batch(market, account, action, next_market, next_account, before, after, alive[:, 0], *values)
