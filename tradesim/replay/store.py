"""The passes that users have collected, on disk."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.base.errors import TradesimError
from tradesim.market.market import Market
from tradesim.replay.passes import MAX_PASS_BARS, MAX_STEPS, Pass, pack, unpack
from tradesim.workspace.cards import DEFAULT_KEPT_PASSES, PassesCard, passes_shelf
from tradesim.workspace.fingerprints import bar_marks, comparable_costs, cost_changes, cost_marks
from tradesim.workspace.folder import Entry, Workspace, content_id

_COVERED_SHARE = 0.9
"""Of the dates of stored passes. Less than all, because the dates of a file that is kept up to date creep on."""


class Player(NamedTuple):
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
        """Return the number of passes that the market keeps on the same terms, as last set."""
        cards = self.cards()
        return cards[-1][1].keep if cards else DEFAULT_KEPT_PASSES

    def check_room(self, passes: int, span: range, rules: ActionRules, keep: int | None) -> None:
        """Refuse passes on ``span`` that would leave the store too large to train from."""
        pass_bars = min(len(span), MAX_PASS_BARS)
        cards = [card for _, card in self.cards() if self._has_same_terms(card, span, rules)]
        lengths = [card.steps // card.passes for card in cards for _ in range(card.passes)]
        steps = sum([*lengths, *[pass_bars] * passes][-(keep or self._room(len(lengths), passes, span)) :])
        if steps > MAX_STEPS:
            raise TradesimError(
                f"The store would hold {steps:,} steps of {self._market.name}, and the limit is {MAX_STEPS:,}. "
                f"Pass --keep {MAX_STEPS // max(pass_bars, *lengths, 1)} or less."
            )

    def _room(self, held: int, collected: int, span: range) -> int:
        """Return how many passes stay without ``--keep``: never fewer than before, or than one collect has made."""
        return max(self.cap(), held, min(collected, MAX_STEPS // min(len(span), MAX_PASS_BARS)))

    def add(
        self,
        passes: Sequence[Pass],
        played_on: range,
        rules: ActionRules,
        played_by: Player,
        keep: int | None = None,
        earlier: int = 0,
    ) -> int:
        """Store passes, drop the oldest of those that they replace beyond the cap, and return how many were dropped.

        ``earlier`` counts the passes that the same collect has stored already.
        """
        if not passes:
            return 0
        market = self._market
        span = range(min(one.first_bar for one in passes), max(one.first_bar + len(one) for one in passes))
        arrays = pack([one.shifted(-span.start) for one in passes])
        arrays["time"] = market.bars.time[span.start : span.stop]
        arrays |= {"bar_marks": bar_marks(market, span), "cost_marks": cost_marks(market, span)}
        with self._shelf.workspace.locked():
            card = PassesCard(
                **played_by._asdict(),
                passes=len(passes),
                steps=len(arrays["actions"]),
                first_time=int(market.bars.time[span.start]),
                end_time=market.end_time(span),
                rules=rules.as_stored(),
                costs=comparable_costs(market),
                keep=keep or self.cap(),
            )
            self._shelf.add(market.name, content_id("passes", card, arrays), card, arrays)
            alike = [each for each in self.cards() if self._is_replaced(*each, played_on, rules, played_by)]
            held = sum(card.passes for _, card in alike) - len(passes)
            return self._drop_oldest(alike, keep or self._room(held, earlier + len(passes), played_on))

    def _has_same_terms(self, card: PassesCard, span: range, rules: ActionRules) -> bool:
        """Return whether stored passes have these costs and rules, and lie within ``span`` or nearly so."""
        market = self._market
        shared = min(card.end_time, market.end_time(span)) - max(card.first_time, int(market.bars.time[span.start]))
        is_covered = shared >= _COVERED_SHARE * (card.end_time - card.first_time)
        return is_covered and card.rules == rules.as_stored() and not cost_changes(card.costs, market)

    def _is_replaced(self, entry: Entry, card: PassesCard, span: range, rules: ActionRules, played_by: Player) -> bool:
        """Return whether new passes on ``span`` can serve a training in place of these stored ones."""
        known_to = max(self._market.end_time(span), card.learned_to or 0, card.validated_to or 0)
        if max(played_by.learned_to or 0, played_by.validated_to or 0) > known_to:
            return False
        return self._has_same_terms(card, span, rules) and not self._read(entry, card, span).skipped

    def _drop_oldest(self, cards: Sequence[tuple[Entry, PassesCard]], keep: int) -> int:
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
        """Return the steps on ``learning`` that these same bars, costs and rules made, with no later knowledge."""
        market, found = self._market, Usable([], Counter())
        start_time, end_time = market.bars.time[learning.start], market.end_time(learning)
        with self._shelf.workspace.unchanging():
            for entry, card in self.cards():
                if card.end_time <= start_time or card.first_time >= end_time:
                    continue
                if card.rules != rules.as_stored():
                    found.skipped["another recipe or size"] += card.passes
                elif cost_changes(card.costs, market):
                    found.skipped["other costs"] += card.passes
                elif (card.learned_to or 0) > end_time or (card.validated_to or 0) > training_end_time:
                    found.skipped["a model or profit filter that had seen later bars"] += card.passes
                else:
                    passes, skipped = self._read(entry, card, learning)
                    found.passes.extend(passes)
                    found.skipped.update(skipped)
        return found

    def _read(self, entry: Entry, card: PassesCard, learning: range) -> Usable:
        """Return one record's steps on the bars of ``learning``, unless those bars or their costs have changed."""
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
                return Usable([], Counter({reason: card.passes}))
        parts = (one.shifted(shared.start - first).within(shared) for one in unpack(arrays))
        return Usable([part for part in parts if len(part)], Counter())
