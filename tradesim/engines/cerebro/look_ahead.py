"""Refusing a strategy whose decisions depend on later bars."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle, groupby, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tradesim.base.arrays import Ints
from tradesim.base.errors import LookAhead
from tradesim.base.opened_files import standing_in
from tradesim.data.bars import format_time
from tradesim.engines.cerebro.feed import Feed, Stage
from tradesim.engines.cerebro.orders import Decision
from tradesim.engines.withholding import BarFile, market_known_to
from tradesim.market.market import Market

_STRETCHES = (3.0, 1 / 3)
_STRETCHES_TO_FIND_THE_FIRST = (*_STRETCHES, 20.0, -20.0)
_EARLY_CUTS, _EVEN_CUTS, _LARGEST_MOVES, _CUTS_TO_FIND_THE_FIRST = 12, 5, 3, 40
_REPEATS = 8
"""A decision made by chance comes out one way this often, and then another way as often, once in 65,536 times."""
_BARS_AHEAD, _FEWEST_ORDERS, _IMPLAUSIBLE_SHARE = (1, 4, 24), 40, 0.85

Decisions = dict[int, list[Decision]]
"""By the number of the feed's bars that had closed."""
Replay = Callable[[Market, int], Sequence[Decision]]
"""Runs the strategy afresh, showing it this market, until it knows more than so many bars."""


class Change(NamedTuple):
    """A decision that came out otherwise when only ``cut`` of the feed's bars were true."""

    cut: int
    bars_known: int
    true: list[Decision]
    other: list[Decision]

    @property
    def is_inside_bar(self) -> bool:
        true, other = ([one for one in each if not one.inside_bar] for each in (self.true, self.other))
        return true == other

    def error(self, name: str, stage: Stage) -> LookAhead:
        decided, cut = (
            format_time(stage.market.bars.time[stage.first_bar + n - 1]) for n in (self.bars_known, self.cut)
        )
        true, other = (
            " and ".join(one.text(with_symbol=len(stage.market.members) > 1) for one in each) or "do nothing"
            for each in (self.true, self.other)
        )
        return LookAhead(
            f"{name} reads the future. After the bar of {decided} it decides to {true}, but to {other} when the bars "
            f"after {'that one' if cut == decided else cut} are withheld. Look for a centred window, a negative "
            "shift, a back-fill, a statistic of all the bars, or an index past len(self) - 1."
        )


class Check:
    """Replays a strategy's run with later bars withheld, at a sample of its decisions."""

    def __init__(self, stage: Stage, decisions: Sequence[Decision], files: Sequence[BarFile], replay: Replay) -> None:
        self._stage, self._files, self._replay = stage, files, replay
        self._true = _by_bar(each for each in decisions if each.bars_known < stage.bar_count)
        self._failure: BaseException | None = None
        self._has_replayed = False

    def first_change(self) -> Change | None:
        """Return the first decision found to change. If the strategy failed in every replay, raise its error."""
        cuts = self._cuts() if self._true else []
        # A handful of decisions can afford both stretches each.
        is_few = len(cuts) < _EARLY_CUTS
        change = self._change_at(product(cuts, _STRETCHES) if is_few else zip(cuts, cycle(_STRETCHES)))
        if self._failure and not self._has_replayed:
            raise self._failure
        if change is None:
            return None
        earlier: Sequence[int] = range(max(self._stage.warm_up, 1), change.bars_known + 1)
        if len(earlier) > _CUTS_TO_FIND_THE_FIRST:
            earlier = [bars for bars in self._true if 0 < bars <= change.bars_known][:_CUTS_TO_FIND_THE_FIRST]
        return self._change_at(product(earlier, _STRETCHES_TO_FIND_THE_FIRST)) or change

    def _cuts(self) -> list[int]:
        """Return counts of bars to keep. Most are early, because a replay costs as much as the bars before its cut."""
        stage, decided = self._stage, np.array(list(self._true))
        places = np.r_[np.geomspace(1, len(decided), _EARLY_CUTS), np.linspace(1, len(decided), _EVEN_CUTS)]
        first_of_kind = {one.kind: bars for bars in reversed(self._true) for one in self._true[bars]}
        closes = stage.market.bars.close[stage.first_bar : stage.span.stop]
        before_largest_moves = np.argsort(np.abs(np.diff(np.log(closes))))[-_LARGEST_MOVES:] + 1
        cuts = {
            *decided[places.round().astype(int) - 1].tolist(),
            *first_of_kind.values(),
            *before_largest_moves.tolist(),
        }
        return sorted(cut for cut in cuts if cut >= max(stage.warm_up, 1))

    def _change_at(self, cuts_and_stretches: Iterable[tuple[int, float]]) -> Change | None:
        for cut, stretch in cuts_and_stretches:
            other = self._withheld(cut, stretch, cut)
            if other is None:
                continue
            changed = [n for n in sorted({*self._true, *other}) if n <= cut and self._true.get(n) != other.get(n)]
            for bars in sorted({*changed[:1], *changed[-1:]}):
                if self._is_no_accident(cut, stretch, bars):
                    return Change(cut, bars, self._true.get(bars, []), other.get(bars, []))
        return None

    def _is_no_accident(self, cut: int, stretch: float, bars: int) -> bool:
        """Return whether a decision is always the same on the true bars, and never that on the others."""
        true = self._true.get(bars)
        for _ in range(_REPEATS):
            again = self._replayed(self._stage.market, {}, bars)
            if again is None or again.get(bars) != true:
                return False
            other = self._withheld(cut, stretch, bars)
            if other is None or other.get(bars) == true:
                return False
        return True

    def _withheld(self, cut: int, stretch: float, until: int) -> Decisions | None:
        market, count = self._stage.market, self._stage.first_bar + cut
        files = {file.path: file.known_to(int(market.bars.time[count]), stretch) for file in self._files}
        return self._replayed(market_known_to(market, count, stretch), files, until)

    def _replayed(self, market: Market, files: Mapping[Path, bytes], until: int) -> Decisions | None:
        try:
            with standing_in(files):
                decisions = self._replay(market, until)
        except (Exception, SystemExit) as error:  # Failing on some made-up bars is no evidence of anything.
            self._failure = error
            return None
        self._has_replayed = True
        return _by_bar(decisions)


def _by_bar(decisions: Iterable[Decision]) -> Decisions:
    return {bars: list(made) for bars, made in groupby(decisions, lambda each: each.bars_known)}


def random_states() -> tuple[Any, Any]:
    """Return the states of Python's and NumPy's shared random numbers."""
    return random.getstate(), np.random.get_state()  # noqa: NPY002


@contextmanager
def drawing_again(states: tuple[Any, Any]) -> Iterator[None]:
    """Repeat the shared random numbers from ``states``, then go on as if none had been drawn."""

    def restore(python: Any, numpy: Any) -> None:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002

    now = random_states()
    restore(*states)
    try:
        yield
    finally:
        restore(*now)


def check_plausible(name: str, feed: Feed, steps: Ints, decisions: Sequence[Decision]) -> None:
    """Refuse market orders that foretell the next move too well. That is all that a ready-made table can show."""
    tape = feed.market.tape[feed.first_bar : feed.span.stop]
    orders = [
        each for each in decisions if each.is_market_order and not each.inside_bar and each.symbol is feed.market.symbol
    ]
    sides = {int(np.searchsorted(steps, each.bars_known)): each.side for each in orders}
    for ahead in _BARS_AHEAD:
        moves = tape["close"][ahead - 1 :] - tape["open"][: max(len(tape) - ahead + 1, 0)]
        apart = {bars // ahead: bars for bars in sides if bars < len(moves) and not bars // ahead % 2 * (ahead > 1)}
        if len(apart) < _FEWEST_ORDERS:
            continue
        drift = np.median(moves)
        right = np.mean([sides[bars] * (moves[bars] - drift) > 0 for bars in apart.values()])
        if right > _IMPLAUSIBLE_SHARE:
            coming = "the next bar" if ahead == 1 else f"the next {ahead} bars"
            raise LookAhead(
                f"{name} seems to know the future: {right:.0%} of its market orders are on the right side of {coming}, "
                "which no real signal achieves. A row of the file or table that it uses must hold only what was known "
                "when its bar closed. Check its time zone, and whether it is shifted."
            )
