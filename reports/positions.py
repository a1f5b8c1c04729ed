"""Positions rebuilt from deals: round trips, what stays open, and holding times."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from tradesim.arrays import Ints
from tradesim.results import Deals

HoldingTimes = tuple[timedelta | None, timedelta | None, timedelta | None]
UNITS_PER_LOT = 10**8


def volume_units(deals: Deals) -> Ints:
    """Each deal's volume as a whole number, so that sums come to exactly zero."""
    return np.rint(deals.lots * UNITS_PER_LOT).astype(np.int64)


def groups(keys: Ints) -> Iterator[Ints]:
    """The rows of each key, in their order."""
    order = np.argsort(keys, kind="stable")
    if len(order):
        yield from np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def symbol_numbers(deals: Deals) -> Ints:
    return np.unique(deals.symbol, return_inverse=True)[1].astype(np.int64)


def open_units(deals: Deals, keys: Ints) -> Ints:
    """The volume open under each deal's key once that deal is done."""
    units = volume_units(deals)
    change = np.where(deals.is_entry, units, -units)
    held = np.zeros(len(deals), dtype=np.int64)
    for rows in groups(keys):
        held[rows] = np.cumsum(change[rows])
    return held


def round_trips(deals: Deals) -> int | None:
    """How often a symbol went from flat to flat. Undefined if the deals close more than they opened."""
    held = open_units(deals, symbol_numbers(deals))
    return None if (held < 0).any() else int((held == 0).sum())


def holding_times(deals: Deals) -> HoldingTimes:
    """The shortest, longest and mean time from a position's opening to its full close."""
    if deals.details is None:
        return None, None, None
    seconds = (deals.time - deals.details.opened_time)[deals.details.closes_ticket]
    if not len(seconds):
        return None, None, None
    return tuple(timedelta(seconds=int(s)) for s in (seconds.min(), seconds.max(), seconds.mean()))
