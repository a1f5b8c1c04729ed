"""Passes: one account's way through a stretch of bars, step by step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tradesim.account.actions import ACTION_SIZE
from tradesim.account.layout import EQUITY, HISTORY_COLUMNS
from tradesim.base.arrays import Floats, Singles
from tradesim.engines.batch import Played

MAX_PASS_BARS = 6_500
MAX_STEPS = 20_000_000
"""In a market's store, and in a training's own passes. The default cap of passes comes to 3,250,000 at most."""


@dataclass(frozen=True, eq=False)
class Pass:
    """It holds no features and no rewards: each agent derives its own, so one pass serves them all."""

    first_bar: int
    accounts: Floats
    """The raw account before each step and after the last."""
    actions: Singles
    ruined: bool
    """The last step left too little to trade with. Any other pass merely ran out of bars."""

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def profit(self) -> float:
        return float(self.accounts[-1, EQUITY] - self.accounts[0, EQUITY])

    def within(self, span: range) -> Self:
        """Return the steps that trade bars of ``span``. There may be none."""
        start, stop = np.clip([span.start - self.first_bar, span.stop - self.first_bar], 0, len(self)).tolist()
        return replace(
            self,
            first_bar=self.first_bar + start,
            accounts=self.accounts[start : stop + 1],
            actions=self.actions[start:stop],
            ruined=self.ruined and stop == len(self),
        )

    def shifted(self, bars: int) -> Self:
        return replace(self, first_bar=self.first_bar + bars)


def passes_of(played: Played) -> list[Pass]:
    book = played.book
    passes = []
    for account, history, actions in zip(book.accounts, book.history, played.actions, strict=True):
        ruined_after = int(account["ruined_after_bars"])
        steps = ruined_after or len(actions)
        passes.append(
            Pass(
                int(account["first_bar"] + account["offset"]), history[: steps + 1], actions[:steps], bool(ruined_after)
            )
        )
    return passes


def profitable(passes: Sequence[Pass], min_profit: float | None, judged: range) -> list[Pass]:
    """Return the passes that traded on the bars of ``judged`` and made at least ``min_profit`` there."""
    if min_profit is None:
        return list(passes)
    return [one for one in passes if (profit := one.within(judged).profit) >= min_profit and profit != 0]


def pack(passes: Sequence[Pass]) -> dict[str, NDArray[Any]]:
    """Return passes as a few flat arrays, for storing."""
    return {
        "first_bar": np.array([one.first_bar for one in passes], np.int64),
        "steps": np.array([len(one) for one in passes], np.int64),
        "ruined": np.array([one.ruined for one in passes], np.bool_),
        "accounts": np.concatenate([np.zeros((0, HISTORY_COLUMNS)), *(one.accounts for one in passes)]),
        "actions": np.concatenate([np.zeros((0, ACTION_SIZE), np.float32), *(one.actions for one in passes)]),
    }


def unpack(arrays: Mapping[str, NDArray[Any]]) -> list[Pass]:
    accounts = np.split(arrays["accounts"], np.cumsum(arrays["steps"] + 1))[:-1]
    actions = np.split(arrays["actions"], np.cumsum(arrays["steps"]))[:-1]
    fields = zip(arrays["first_bar"].tolist(), accounts, actions, arrays["ruined"].tolist(), strict=True)
    return [Pass(*values) for values in fields]
