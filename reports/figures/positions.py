"""Positions rebuilt from deals: what is open after each one, and round trips."""

import math
from collections.abc import Iterator

import numpy as np

from tradesim.account.run import Deals
from tradesim.base.arrays import Ints


def volume_units(deals: Deals) -> Ints:
    """Return each deal's volume as a whole number, so that sums come to exactly zero."""
    # Eight decimals, or fewer where lots run to billions, as a cheap coin's do.
    decimals = min(8, 14 - math.ceil(math.log10(deals.lots.max(initial=1))))
    return np.rint(deals.lots * 10.0**decimals).astype(np.int64)


def groups(keys: Ints) -> Iterator[Ints]:
    """Yield the rows of each key, in their order."""
    order = np.argsort(keys, kind="stable")
    if len(order):
        yield from np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def symbol_numbers(deals: Deals) -> Ints:
    return np.unique(deals.symbol, return_inverse=True)[1].astype(np.int64)


def side_numbers(deals: Deals) -> Ints:
    """Return a key for each symbol's longs and another for its shorts, since a hedging account holds both."""
    numbers: Ints = 2 * symbol_numbers(deals) + (deals.is_buy == deals.is_entry)
    return numbers


def open_units(deals: Deals, keys: Ints) -> Ints:
    """Return the volume open under each deal's key once that deal is done."""
    units = volume_units(deals)
    change = np.where(deals.is_entry, units, -units)
    held = np.zeros(len(deals), dtype=np.int64)
    for rows in groups(keys):
        held[rows] = np.cumsum(change[rows])
    return held


def round_trips(deals: Deals) -> int | None:
    """Return how often a symbol went from flat to flat. Undefined if the deals close more than they opened."""
    held = open_units(deals, symbol_numbers(deals))
    return None if (held < 0).any() else int((held == 0).sum())
