"""The record of every trial that was made in a workspace. No command removes from it.

A trial gets its id when it is recorded: that of an earlier one that traded alike on the same bars, or else a new one.
So counting never compares the stored trials with each other.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tradesim.base.arrays import Arrays
from tradesim.base.errors import TradesimError
from tradesim.base.settings import Settings
from tradesim.evidence.backtest import Backtest
from tradesim.evidence.trials.behaviour import Sketches, compare_sketches, sketch_of, sketches_over
from tradesim.evidence.trials.origins import Origin, picked_values
from tradesim.evidence.trials.prices import UNKNOWN_PRICES, PriceRanges, Stretch
from tradesim.workspace.cards import JobCard, job_shelf, result_shelf
from tradesim.workspace.folder import Entry, Shelf, Workspace, content_id
from tradesim.workspace.results import read_result

TUNING = "tuning"
"""How the id of a tuning's record begins. The number of its trials follows, which even a damaged file still tells."""
_COMPARED_AT_ONCE = 256


class Pick(Settings):
    """What a tuning picked."""

    trader: str
    values: dict[str, str]
    """Each as JSON."""
    trial_id: str = ""


class TrialsCard(Settings):
    """The trial of one backtest, or those of one tuning."""

    symbol: str
    first_time: int
    end_time: int
    trial_ids: list[str]
    """One for each sketch, if there are sketches."""
    more_trials: int = 0
    """Those known only by their number, having been made in another workspace."""
    picks: list[Pick] = []  # noqa: RUF012 (pydantic copies it)


@dataclass(frozen=True, eq=False)
class TrialRecord:
    bars: Stretch
    trial_ids: list[str]
    sketches: Sketches | None = None
    more_trials: int = 0
    picks: Sequence[Pick] = ()

    def packed(self) -> tuple[TrialsCard, Arrays]:
        card = TrialsCard(
            symbol=self.bars.symbol,
            first_time=self.bars.first_time,
            end_time=self.bars.end_time,
            trial_ids=self.trial_ids,
            more_trials=self.more_trials,
            picks=list(self.picks),
        )
        sketches = {"holding": self.sketches.holding, "sketches": self.sketches.rows} if self.sketches else {}
        return card, vars(self.bars.prices) | sketches

    @property
    def tuning_id(self) -> str:
        return content_id(f"{TUNING}-{len(set(self.trial_ids))}", *self.packed())


def bars_of(tested: Backtest) -> Stretch:
    """Return the bars that a backtest ran on."""
    run, candles = tested.run, tested.candles
    prices = PriceRanges.of(run.time, candles.low, candles.high) if candles else UNKNOWN_PRICES
    return Stretch(tested.symbol, int(run.time[0]), int(run.time[-1]) + run.timeframe_seconds, prices)


class TrialLog:
    """A workspace's trials, as they stood when this was made, with those added through it."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._shelf = workspace, Shelf(workspace, "trials", TrialsCard)
        self.records: dict[str, TrialRecord] = {}
        self.damaged: dict[str, Entry] = {}
        self._stretches: dict[tuple[object, ...], Stretch] = {}
        with workspace.unchanging():
            for entry in self._shelf.entries():
                try:
                    self.records[entry.id] = self._unpacked(*self._shelf.read(entry))
                except TradesimError:
                    self.damaged[entry.id] = entry
            self._adopt_unrecorded()

    def _unpacked(self, card: TrialsCard, arrays: Arrays) -> TrialRecord:
        prices = PriceRanges(arrays["days"], arrays["low"], arrays["high"])
        bars = self._shared(Stretch(card.symbol, card.first_time, card.end_time, prices))
        sketches = None
        if "sketches" in arrays:
            sketches = Sketches(card.first_time, card.end_time, arrays["holding"], arrays["sketches"])
        return TrialRecord(bars, card.trial_ids, sketches, card.more_trials, card.picks)

    def _shared(self, bars: Stretch) -> Stretch:
        """Return one object for equal bars, so that they are held and compared once."""
        key = (bars.symbol, bars.first_time, bars.end_time, bars.prices.low.tobytes(), bars.prices.high.tobytes())
        return self._stretches.setdefault(key, bars)

    def _adopt_unrecorded(self) -> None:
        """Record the results and the tunings that an earlier release stored, and results whose record is damaged."""
        results, jobs = result_shelf(self.workspace), job_shelf(self.workspace)
        tunings = jobs.entries(prefix=TUNING)
        for entry in [*results.entries(), *tunings]:
            if entry.id in self.records:
                continue
            try:
                if entry in tunings:
                    record = _old_tuning(entry, jobs.card(entry))
                else:
                    record = self.record_of(read_result(self.workspace, entry))
            except TradesimError:
                self.damaged.setdefault(entry.id, entry)
                continue
            with suppress(TradesimError):  # A workspace that cannot be written is still counted.
                self.add(entry.market, entry.id, record)

    def add(self, market: str, record_id: str, record: TrialRecord) -> None:
        self.records[record_id] = replace(record, bars=self._shared(record.bars))
        self.damaged.pop(record_id, None)
        self._shelf.add(market, record_id, *record.packed())

    def add_origins(self, market: str, origins: Sequence[Origin]) -> None:
        """Record the tunings that settings carry, unless they are known here."""
        for origin in origins:
            if origin.id not in self.records:
                pick = Pick(trader=origin.trader, values=origin.picked, trial_id=origin.id)
                record = TrialRecord(origin.bars, [origin.id], more_trials=origin.trials - 1, picks=[pick])
                with suppress(TradesimError):  # Storing the result will say so.
                    self.add(market, origin.id, record)

    def record_of(self, tested: Backtest) -> TrialRecord:
        """Return a backtest's record, without adding it."""
        run, bars = tested.run, bars_of(tested)
        sketches = sketches_over(run.time, run.timeframe_seconds, [sketch_of(run, tested.candles)])
        return TrialRecord(bars, self.identify(bars, sketches), sketches)

    def identify(self, bars: Stretch, sketches: Sketches, labels: Sequence[str] = ()) -> list[str]:
        """Return the id of each sketch's trial. ``labels`` tell apart those whose positions are unknown.

        A sketch joins a trial if it is like one of its runs and differs from none, or small steps would add up.
        """
        known, known_ids = self._sketches_on(bars)
        ids: list[str] = []
        for first in range(0, len(sketches.rows), _COMPARED_AT_ONCE):
            end = first + _COMPARED_AT_ONCE
            new, so_far = replace(sketches, rows=sketches.rows[first:end]), replace(sketches, rows=sketches.rows[:end])
            pairs = [compare_sketches(new, other) for other in (*known, so_far)]
            alike, differs = (np.hstack(part) for part in zip(*pairs, strict=True))
            for index, row in enumerate(new.rows):
                earlier = [*known_ids, *ids]
                like = [earlier[at] for at in np.flatnonzero(alike[index, : len(earlier)])]
                unlike = {earlier[at] for at in np.flatnonzero(differs[index, : len(earlier)])} if like else set()
                content = labels[first + index].encode() if np.isnan(row).all() else row.tobytes()
                own = hashlib.sha256(b"%d %d %b" % (bars.first_time, bars.end_time, content)).hexdigest()[:12]
                ids.append(next((one for one in like if one not in unlike), own))
        return ids

    def _sketches_on(self, bars: Stretch) -> tuple[list[Sketches], list[str]]:
        """Return the stored sketches that share any of these bars, stacked by span, and their trials' ids."""
        spans: dict[tuple[Stretch, bytes], list[tuple[Sketches, list[str]]]] = {}
        for record in self._sharing(bars):
            if record.sketches:
                key = record.bars, record.sketches.holding.tobytes()
                spans.setdefault(key, []).append((record.sketches, record.trial_ids))
        stacks = [replace(span[0][0], rows=np.vstack([one.rows for one, _ in span])) for span in spans.values()]
        return stacks, [trial_id for span in spans.values() for _, ids in span for trial_id in ids]

    def _sharing(self, bars: Stretch) -> Iterator[TrialRecord]:
        shared = {one for one in self._stretches.values() if one.shares_bars(bars)}
        return (record for record in self.records.values() if record.bars in shared)

    def count(self, bars: Stretch, besides: Sequence[str] = ()) -> int:
        """Return how many trials were made on any of these bars, ``besides`` those with these ids."""
        records = list(self._sharing(bars))
        ids = {trial_id for record in records for trial_id in record.trial_ids}
        # Something was tried there, and leaving it out would flatter.
        unread = [entry.id for entry in self.damaged.values() if _symbol(entry) == bars.symbol]
        named = (re.fullmatch(rf"{TUNING}-(\d{{1,9}})-\w+", record_id) for record_id in unread)
        presumed = sum(int(match[1]) if match else 1 for match in named)
        return len(ids - set(besides)) + sum(record.more_trials for record in records) + presumed

    def damage_notes(self) -> list[str]:
        """Return a sentence for each file whose trials could not be read."""
        return [
            f"The trials in {entry.path} could not be counted by their bars, because that file is damaged. Every test "
            f"of {_symbol(entry)} allows for them, as far as its name tells. Restore it from a backup, or delete it."
            for entry in self.damaged.values()
        ]


def _symbol(entry: Entry) -> str:
    return entry.market.rpartition("-")[0]


def _old_tuning(entry: Entry, card: JobCard) -> TrialRecord:
    """Return the record of a tuning that was kept among the jobs, with neither prices nor positions."""
    values, trader = card.values, card.name.removeprefix("the record of tuning ")
    bars = Stretch(_symbol(entry), values["first_time"], values["end_time"], UNKNOWN_PRICES)
    picks = [Pick(trader=trader, values=picked_values(one)) for one in values["picked"]]
    return TrialRecord(bars, values["trials"], picks=picks)
