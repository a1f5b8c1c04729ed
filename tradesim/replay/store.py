"""The passes that users have collected, on disk."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tradesim.account.actions import ActionRules
from tradesim.market.market import Market
from tradesim.replay.passes import Pass, pack, unpack
from tradesim.workspace.cards import DEFAULT_KEPT_PASSES, PassesCard, passes_shelf
from tradesim.workspace.container import Arrays
from tradesim.workspace.folder import Entry, Workspace, content_id

_BAR_FIELDS = ("time", "open", "high", "low", "close")
_COST_FIELDS = ("open_spread", "spread", "close_spread", "rate", "swap_nights", "fine_count")
_FILE_NAMES_IN_COSTS = ("conversion", "detail")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Origin(NamedTuple):
    """Who played some passes, and how late the bars were that had a say in them. See ``PassesCard``."""

    player: str = "random"
    learned_to: int | None = None
    validated_to: int | None = None


class Usable(NamedTuple):
    passes: list[Pass]
    skipped: Counter[str]
    """Passes on these dates that cannot be used, by reason."""


def comparable_costs(market: Market) -> dict[str, object]:
    """The costs, less the names of files, which may change while their bars do not."""
    return {name: value for name, value in market.costs().items() if name not in _FILE_NAMES_IN_COSTS}


def _marks(market: Market, span: range) -> Arrays:
    """A fingerprint of each bar and one of its costs, so that any part of a pass can be checked later."""
    tape = market.tape[span.start : span.stop]

    def mixed(*columns: NDArray[np.generic]) -> NDArray[np.uint64]:
        mark = np.zeros(len(span), np.uint64)
        for column in columns:
            mark = (mark ^ (mark >> np.uint64(29)) ^ np.ascontiguousarray(column).view(np.uint64)) * _MIXER
        return mark

    volume = market.bars.volume[span.start : span.stop].round(8)
    return {
        "time": tape["time"],
        "bar_marks": mixed(*(tape[name] for name in _BAR_FIELDS), volume),
        "cost_marks": mixed(*(tape[name] for name in _COST_FIELDS)),
    }


class PassStore:
    """One market's passes."""

    def __init__(self, workspace: Workspace, market: Market) -> None:
        self._shelf, self._market = passes_shelf(workspace), market

    def cards(self) -> list[tuple[Entry, PassesCard]]:
        with self._shelf.workspace.locked():
            return [(entry, self._shelf.card(entry)) for entry in self._shelf.entries(self._market.name)]

    def add(self, passes: Sequence[Pass], rules: ActionRules, origin: Origin, keep: int | None = None) -> int:
        """Append, then drop the oldest beyond ``keep``, or beyond the cap last set. Returns how many were dropped."""
        if not passes:
            return 0
        market = self._market
        span = range(min(one.first_bar for one in passes), max(one.first_bar + len(one) for one in passes))
        arrays = pack([one.shifted(-span.start) for one in passes]) | _marks(market, span)
        with self._shelf.workspace.locked():
            earlier = self.cards()
            card = PassesCard(
                **origin._asdict(),
                passes=len(passes),
                steps=len(arrays["actions"]),
                first_time=int(market.bars.time[span.start]),
                end_time=market.end_time(span),
                rules=asdict(rules),
                costs=comparable_costs(market),
                keep=keep or (earlier[-1][1].keep if earlier else DEFAULT_KEPT_PASSES),
            )
            self._shelf.add(market.name, content_id("passes", card, arrays), card, arrays)
            return self._drop_oldest(card.keep)

    def _drop_oldest(self, keep: int) -> int:
        cards = self.cards()
        dropped = surplus = max(sum(card.passes for _, card in cards) - keep, 0)
        for entry, card in cards:
            if card.passes <= surplus:
                self._shelf.remove(entry)
            elif surplus > 0:
                _, arrays = self._shelf.read(entry)
                arrays |= pack(unpack(arrays)[surplus:])
                trimmed = card.model_copy(update={"passes": card.passes - surplus, "steps": len(arrays["actions"])})
                self._shelf.rewrite(entry, trimmed, arrays)
            surplus -= card.passes
        return dropped

    def usable(self, learning: range, training_end_time: int, rules: ActionRules) -> Usable:
        """The steps on the bars of ``learning`` that these same bars, costs and rules made, with no later knowledge."""
        market, found = self._market, Usable([], Counter())
        start_time, end_time = market.bars.time[learning.start], market.end_time(learning)
        with self._shelf.workspace.locked():
            for entry, card in self.cards():
                if card.end_time <= start_time or card.first_time >= end_time:
                    continue
                if card.rules != asdict(rules):
                    found.skipped["another recipe or lot cap"] += card.passes
                elif card.costs != comparable_costs(market):
                    found.skipped["other costs"] += card.passes
                elif (card.learned_to or 0) > end_time or (card.validated_to or 0) > training_end_time:
                    found.skipped["a model or profit filter that had seen later bars"] += card.passes
                else:
                    self._take(entry, card, learning, found)
        return found

    def _take(self, entry: Entry, card: PassesCard, learning: range, found: Usable) -> None:
        market = self._market
        _, arrays = self._shelf.read(entry)
        covered = market.span_between(card.first_time, card.end_time)
        shared = range(max(covered.start, learning.start), min(covered.stop, learning.stop))
        ours = _marks(market, shared)
        first = int(np.searchsorted(arrays["time"], market.bars.time[shared.start]))
        for marks, reason in (("bar_marks", "bars that have since changed"), ("cost_marks", "other costs")):
            if not shared or not np.array_equal(arrays[marks][first : first + len(shared)], ours[marks]):
                found.skipped[reason] += card.passes
                return
        parts = (one.shifted(shared.start - first).within(shared) for one in unpack(arrays))
        found.passes.extend(part for part in parts if len(part))
