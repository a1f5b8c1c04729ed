"""Holding times, which need to know the entry behind each exit.

Our own deals name their tickets. MetaTrader's deal list does not, so the tickets are worked out from volumes and
profits, and a figure that still depends on a guess is left undefined.
"""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from datetime import timedelta

import numpy as np

from tradesim.account.run import Deals
from tradesim.base.arrays import Floats, Ints
from tradesim.data.bars import DAY, WEEK
from tradesim.reports.figures.positions import groups, open_units, side_numbers, volume_units

MOST_OPEN_TICKETS = 1_000
"""On one side of one symbol. Each exit searches them, so this keeps the work linear in the deals."""
CENT = 0.0101
CONVERSION_TOLERANCE = 1e-3
"""A profit is converted at the bid or the ask, and the deal shows only one of them."""
FIRST_SATURDAY = 2 * DAY

Pairs = list[tuple[int, int]]
"""The rows of a position's first and last deal."""


@dataclass(frozen=True)
class HoldingTimes:
    shortest: timedelta | None = None
    metatrader_minimal: timedelta | None = None
    longest: timedelta | None = None
    mean: timedelta | None = None


def holding_times(deals: Deals) -> HoldingTimes:
    """Return the times from each position's opening to its full close, without the weekends."""
    if details := deals.details:
        return _summarise(deals, details.opened_time[details.closes_ticket], deals.time[details.closes_ticket])
    oldest_first: Pairs = []
    newest_first: Pairs = []
    for side in _sides(deals):
        if (paired := side.pair()) is None:
            return HoldingTimes()
        oldest_first += paired[0]
        newest_first += paired[1]
    # Where several tickets fit an exit, these two choices are the extremes. Only what they agree on is known.
    extremes = []
    for pairs in (oldest_first, newest_first):
        rows = np.array(sorted(pairs, key=lambda pair: pair[1]), dtype=np.int64).reshape(-1, 2)
        extremes.append(astuple(_summarise(deals, deals.time[rows[:, 0]], deals.time[rows[:, 1]])))
    return HoldingTimes(*(one if one == other else None for one, other in zip(*extremes, strict=True)))


def _summarise(deals: Deals, opened: Ints, closed: Ints) -> HoldingTimes:
    if not len(closed):
        return HoldingTimes()
    seconds = closed - opened
    for day_start in (FIRST_SATURDAY, FIRST_SATURDAY + DAY):
        # A deal on such a day shows that the market is open on it.
        if not np.any((deals.time - day_start) % WEEK < DAY):
            seconds -= _seconds_on_weekday(closed, day_start) - _seconds_on_weekday(opened, day_start)
    # MetaTrader takes a minimum of zero for "none yet", so its minimum starts afresh after each instant position.
    instant = np.flatnonzero(seconds[:-1] == 0)
    since_instant = seconds[instant[-1] + 1 :] if len(instant) else seconds
    figures = (seconds.min(), since_instant.min(), seconds.max(), seconds.sum() // len(seconds))
    return HoldingTimes(*(timedelta(seconds=int(figure)) for figure in figures))


def _seconds_on_weekday(time: Ints, day_start: int) -> Ints:
    """Return how much of the time since ``day_start`` fell on the same day of the week as it."""
    weeks, rest = np.divmod(time - day_start, WEEK)
    seconds: Ints = weeks * DAY + np.minimum(rest, DAY)
    return seconds


@dataclass(eq=False)
class _Ticket:
    row: int
    price: float
    units: int


@dataclass(frozen=True)
class _Side:
    """The deals of one symbol's longs, or of its shorts."""

    rows: Ints
    is_entry: list[bool]
    units: list[int]
    price: Floats
    signed_lots: Floats
    """Positive where a higher price in this deal means more profit."""
    profit: Floats
    flat_after: Ints
    """The positions in ``rows`` of the deals that leave nothing open."""

    def pair(self) -> tuple[Pairs, Pairs] | None:
        """Return the first reading that explains every exit, with ties given to the oldest ticket and to the newest."""
        for netting, entry_prices in self._readings():
            oldest_first = self._walk(entry_prices, netting=netting, newest_first=False)
            if oldest_first is not None:
                newest_first = self._walk(entry_prices, netting=netting, newest_first=True)
                if newest_first is not None:
                    return oldest_first, newest_first
        return None

    def _readings(self) -> Iterator[tuple[bool, list[list[float]] | None]]:
        """Yield readings of the deals: hedging, then netting, by the prices that profits reveal; last, by volumes."""
        in_quote_currency = self._entry_prices(np.ones(len(self.rows)), 0.0)  # EURUSD on a dollar account
        in_base_currency = self._entry_prices(self.price, CONVERSION_TOLERANCE)  # USDJPY
        for netting in (False, True):
            yield from ((netting, prices) for prices in (in_quote_currency, in_base_currency) if prices)
        yield False, None

    def _entry_prices(self, rate: Floats, tolerance: float) -> list[list[float]] | None:
        """Return each deal's lowest and highest entry price that would give its profit, converted at ``rates``."""
        # From flat to flat, the profit is the contract size times the price moves, whichever ticket each exit closed.
        moves = np.diff(np.cumsum(self.signed_lots * self.price)[self.flat_after], prepend=0)
        profits = np.diff(np.cumsum(self.profit * rate)[self.flat_after], prepend=0)
        if (fit := np.sum(moves * profits)) <= 0:
            return None
        contract_size = float(f"{fit / np.sum(moves**2):.3g}")
        price_per_money = rate / (contract_size * self.signed_lots)
        centre = self.price - self.profit * price_per_money
        margin = np.abs(price_per_money) * (CENT + tolerance * np.abs(self.profit))
        ranges: list[list[float]] = np.column_stack([centre - margin, centre + margin]).tolist()
        return ranges

    def _walk(self, entry_prices: list[list[float]] | None, *, netting: bool, newest_first: bool) -> Pairs | None:
        """Give each exit a ticket that fits it. None if one has no such ticket."""
        only_whole_closes = not netting and 2 * sum(self.is_entry) == len(self.rows)
        held: list[_Ticket] = []
        pairs: Pairs = []
        deals = zip(self.rows.tolist(), self.is_entry, self.units, self.price.tolist(), strict=True)
        for index, (row, is_entry, units, price) in enumerate(deals):
            if is_entry and netting and held:
                held[0].units += units
                held[0].price += (price - held[0].price) * units / held[0].units
            elif is_entry:
                held.append(_Ticket(row, price, units))
                if len(held) > MOST_OPEN_TICKETS:
                    return None
            else:
                low, high = entry_prices[index] if entry_prices else (-math.inf, math.inf)
                if not (entry_prices or only_whole_closes or len(held) == 1):
                    return None  # with partial closes, a volume could come from any larger ticket
                fitting = (
                    ticket
                    for ticket in (reversed(held) if newest_first else held)
                    if low <= ticket.price <= high
                    and (ticket.units == units if only_whole_closes else ticket.units >= units)
                )
                if (ticket := next(fitting, None)) is None:
                    return None
                ticket.units -= units
                if not ticket.units:
                    held.remove(ticket)
                    pairs.append((ticket.row, row))
        return pairs


def _sides(deals: Deals) -> Iterator[_Side]:
    keys, units = side_numbers(deals), volume_units(deals)
    held, signed_lots = open_units(deals, keys), np.where(deals.is_buy, -deals.lots, deals.lots)
    for rows in groups(keys):
        yield _Side(
            rows=rows,
            is_entry=deals.is_entry[rows].tolist(),
            units=units[rows].tolist(),
            price=deals.price[rows],
            signed_lots=signed_lots[rows],
            profit=deals.profit[rows],
            flat_after=np.flatnonzero(held[rows] == 0),
        )
