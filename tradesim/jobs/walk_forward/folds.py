"""Cutting bars into folds, each trained on its past and tested on what follows."""

import itertools
from dataclasses import dataclass

from tradesim.base.errors import TradesimError
from tradesim.base.text import counted
from tradesim.data.bars import format_time
from tradesim.market.market import Market
from tradesim.market.spans import LEAST_TRAINING_BARS

MAX_FOLDS = 500
DEFAULT_FOLDS = 4
DEFAULT_GAP_BARS = 24
LEAST_TEST_BARS = 10


@dataclass(frozen=True)
class Fold:
    number: int
    """From 1."""
    training: range
    """Empty when there is nothing to train or choose."""
    test: range


def cut_tests(span: range, folds: int | None, test_bars: int | None) -> list[range]:
    """Return stretches that cover ``span`` with no gap or overlap. A remnant too short to test joins the last."""
    if folds is not None and test_bars is not None:
        raise TradesimError("Give either --folds or --test-bars, since each fixes the other.")
    if test_bars is None:
        count = folds or DEFAULT_FOLDS
        if len(span) < count * LEAST_TEST_BARS:
            raise TradesimError(
                f"Too few bars: {counted(count, 'fold')} of at least {LEAST_TEST_BARS} cannot be cut from the "
                f"{counted(len(span), 'bar')} to test. Widen --from and --to, or ask for fewer --folds."
            )
        starts = [span.start + len(span) * index // count for index in range(count)]
    else:
        starts = list(range(span.start, max(span.stop - LEAST_TEST_BARS, span.start) + 1, test_bars))
        if len(starts) > MAX_FOLDS:
            raise TradesimError(f"--test-bars {test_bars} makes {len(starts):,} folds, and the limit is {MAX_FOLDS}.")
    return [range(*ends) for ends in itertools.pairwise([*starts, span.stop])]


def plan_folds(
    market: Market,
    tests: list[range],
    first_bar: int,
    usual_bars: int,
    train_bars: int | None,
    gap_bars: int,
    anchored: bool,
) -> list[Fold]:
    """Give each test its training bars.

    Training ends ``gap_bars`` before each test, and starts no earlier than ``first_bar``.
    """
    available = max(tests[0].start - gap_bars - first_bar, 0)
    if available < (train_bars or LEAST_TRAINING_BARS):
        raise TradesimError(
            f"Too few bars: the first fold needs {train_bars or LEAST_TRAINING_BARS:,} to train on, and "
            f"{market.bars.source} has {available:,} before {format_time(market.bars.time[tests[0].start])}, after "
            f"the warm-up and the gap. --from starts the tested span: move it later"
            f"{', or lower --train-bars' if train_bars else ''}."
        )
    length = train_bars or (available if anchored else min(available, usual_bars))
    return [
        Fold(number, range((tests[0] if anchored else test).start - gap_bars - length, test.start - gap_bars), test)
        for number, test in enumerate(tests, 1)
    ]
