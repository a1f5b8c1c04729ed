"""A session's bars: growing files, or a live source that is downloaded into its own."""

import hashlib
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tradesim.base.errors import TradesimError
from tradesim.base.progress import Progress
from tradesim.jobs.download import METATRADER, Downloader, Listing
from tradesim.market.loading import load_market, named_sources
from tradesim.market.market import Market
from tradesim.workspace.sessions import SessionState

LATE_SECONDS = 60
"""How long a basket's bar waits for a symbol that had the bar before, and may just be late."""
_SETTLING_SECONDS, _WATCHED_BARS = 0.2, 500


class BarSource:
    """``reading`` are the keywords of ``load_market``."""

    def __init__(self, data: Any, reading: Mapping[str, Any], folder: Path, progress: Progress) -> None:
        self.reading, given = dict(reading), data if isinstance(data, list | tuple) else [data]
        self.listings = [listing for one in given if (listing := Listing.of(one))]
        self.downloader = Downloader(folder, reading.get("timeframe"), progress)
        self.revised: str | None = None
        self._data, self._marks = data, list[object]()
        if self.listings:
            if len(self.listings) < len(given):
                raise TradesimError("A session takes either files or live sources, not both.")
            self._data = {one.plain_name: self.downloader.file_of(one) for one in self.listings}
            self.reading.pop("symbol", None)
            if len(given) > 1 and all(one.source == METATRADER for one in self.listings):
                self.reading.setdefault("timezone", "NY+7")  # One server has one clock.

    def is_new(self) -> bool:
        """Fetch what a live source has, and tell whether any file has changed since it was loaded."""
        for listing in self.listings:
            if self.downloader.extend(listing).revised_bars:
                self.revised = f"{listing.source} has revised bars of {listing.symbol}"
        return self._marks != self._marks_now()

    def _marks_now(self) -> list[object]:
        if isinstance(self._data, Market):
            return [self._data]
        files = [Path(one).expanduser() for _, one in named_sources(self._data) if isinstance(one, str | os.PathLike)]
        return [(file, file.stat().st_mtime_ns, file.stat().st_size) if file.exists() else file for file in files]

    def load(self, state: SessionState) -> Market:
        """Return the market as it now stands, on the contracts that the session began with."""
        if isinstance(self._data, Market):
            self._marks = [self._data]
            return self._data
        while True:
            self._marks = self._marks_now()
            market = load_market(self._data, contracts=state.contracts, **self.reading)
            if self._marks == self._marks_now():
                return market
            time.sleep(_SETTLING_SECONDS)  # It is being written.


def digests(market: Market, last_time: int) -> dict[str, str]:
    """Return a digest of each symbol's latest times and prices, up to the bar that opens at ``last_time``."""
    found = {}
    for member in market.members:
        end = member.bars.index_at(last_time + 1)
        tape = member.tape[max(end - _WATCHED_BARS, 0) : end]
        columns = np.array([tape[name] for name in ("time", "open", "high", "low", "close")])
        found[member.symbol.name] = hashlib.sha256(columns.tobytes()).hexdigest()[:12]
    return found


def ready_bars(market: Market, state: SessionState, end: int) -> range:
    """Return the bars before ``end`` that the session has not handled, less one for which a symbol may be late."""
    first = market.bars.index_at(state.last_time + 1)
    previous = market.bars.time[end - 2] if end > max(first, 1) else None
    if end == len(market.bars) and any(member.bars.time[-1] == previous for member in market.members):
        if state.waiting_since is None or first < end - 1:
            state.waiting_since = time.time()
        if time.time() < state.waiting_since + LATE_SECONDS:
            return range(first, end - 1)
    state.waiting_since = None
    return range(first, max(end, first))
