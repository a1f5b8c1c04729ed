"""The passes that users have collected, on disk."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.errors import TradesimError
from tradesim.market.market import Market
from tradesim.replay.marks import bar_marks, comparable_costs, cost_changes, cost_marks
from tradesim.replay.passes import MAX_STEPS, Pass, pack, unpack
from tradesim.workspace.cards import DEFAULT_KEPT_PASSES, PassesCard, passes_shelf
from tradesim.workspace.folder import Entry, Workspace, content_id


class Origin(NamedTuple):
    """Who played some passes, and how late the bars were that had a say in them. See ``PassesCard``."""

    player: str = "random"
    learned_to: int | None = None
    validated_to: int | None = None


class Usable(NamedTuple):
    passes: list[Pass]
    skipped: Counter[str]
    """Passes on these dates that cannot be used, by reason."""


class PassStore:
    """One market's passes."""

    def __init__(self, workspace: Workspace, market: Market) -> None:
        self._shelf, self._market = passes_shelf(workspace), market

    def cards(self) -> list[tuple[Entry, PassesCard]]:
        with self._shelf.workspace.unchanging():
            return [(entry, self._shelf.card(entry)) for entry in self._shelf.entries(self._market.name)]

    def cap(self) -> int:
        """The most passes that the market keeps, as last set."""
        cards = self.cards()
        return cards[-1][1].keep if cards else DEFAULT_KEPT_PASSES

    def check_room(self, passes: int, pass_bars: int, keep: int | None) -> None:
        """Refuse passes that would leave the store too large to train from."""
        lengths = [card.steps // card.passes for _, card in self.cards() for _ in range(card.passes)]
        steps = sum([*lengths, *[pass_bars] * passes][-(keep or self.cap()) :])
        if steps > MAX_STEPS:
            raise TradesimError(
                f"The store would hold {steps:,} steps of {self._market.name}, and the limit is {MAX_STEPS:,}. "
                f"Pass --keep {MAX_STEPS // max(pass_bars, *lengths, 1)} or less."
            )

    def add(self, passes: Sequence[Pass], rules: ActionRules, origin: Origin, keep: int | None = None) -> int:
        """Append, then drop the oldest beyond ``keep``, or beyond the cap last set. Returns how many were dropped."""
        if not passes:
            return 0
        market = self._market
        span = range(min(one.first_bar for one in passes), max(one.first_bar + len(one) for one in passes))
        arrays = pack([one.shifted(-span.start) for one in passes])
        arrays["time"] = market.bars.time[span.start : span.stop]
        arrays |= {"bar_marks": bar_marks(market, span), "cost_marks": cost_marks(market, span)}
        with self._shelf.workspace.locked():
            card = PassesCard(
                **origin._asdict(),
                passes=len(passes),
                steps=len(arrays["actions"]),
                first_time=int(market.bars.time[span.start]),
                end_time=market.end_time(span),
                rules=asdict(rules),
                costs=comparable_costs(market),
                keep=keep or self.cap(),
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
        with self._shelf.workspace.unchanging():
            for entry, card in self.cards():
                if card.end_time <= start_time or card.first_time >= end_time:
                    continue
                if card.rules != asdict(rules):
                    found.skipped["another recipe or lot cap"] += card.passes
                elif cost_changes(card.costs, market):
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
        first = int(np.searchsorted(arrays["time"], market.bars.time[learning.start]))
        for stored, ours, reason in (
            (arrays["bar_marks"], bar_marks(market, shared), "bars that have since changed"),
            (arrays["cost_marks"], cost_marks(market, shared), "other costs"),
        ):
            if not shared or not np.array_equal(stored[first : first + len(shared)], ours):
                found.skipped[reason] += card.passes
                return
        parts = (one.shifted(shared.start - first).within(shared) for one in unpack(arrays))
        found.passes.extend(part for part in parts if len(part))
