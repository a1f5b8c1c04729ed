"""What an account did, in the trader's units. Engines fill these in and reports read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tradesim.base.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class TicketDetails:
    """What our tester knows about each deal beyond MetaTrader's deal list."""

    ticket: Ints
    stop: Floats
    """The ticket's stop loss at the time of the deal, NaN for none."""
    target: Floats
    reason: NDArray[np.str_]
    """``order``, ``stop``, ``target``, ``stop_out`` or ``end``."""
    closes_ticket: Flags
    """True for an exit that leaves nothing of its ticket."""
    opened_time: Ints
    best_profit: Floats
    """For exits, the best floating result that the closed volume saw (MFE), in money."""
    worst_profit: Floats
    """For exits, the worst (MAE): zero or less."""


@dataclass(frozen=True, eq=False)
class Deals:
    """Every execution in order, a column for each field. The deposit is not a deal."""

    deposit: float
    deposit_time: int
    time: Ints
    symbol: NDArray[np.str_]
    is_buy: Flags
    is_entry: Flags
    lots: Floats
    price: Floats
    commission: Floats
    """Money, negative when paid. So is ``swap``."""
    swap: Floats
    profit: Floats
    balance: Floats
    """After the deal."""
    details: TicketDetails | None = None

    def __len__(self) -> int:
        return len(self.time)

    def taken(self, rows: Flags | Ints) -> Self:
        """Return only these deals."""

        def columns(record: object) -> dict[str, Any]:
            return {name: value[rows] for name, value in vars(record).items() if isinstance(value, np.ndarray)}

        return replace(self, **columns(self), details=self.details and replace(self.details, **columns(self.details)))


@dataclass(frozen=True)
class Drawdown:
    """MetaTrader's three drawdowns of one curve."""

    absolute: float
    maximal: float
    maximal_pct: float
    relative_pct: float
    relative: float


@dataclass(frozen=True, eq=False)
class BySymbol:
    """What each symbol of a basket adds to a run. Curves have a row for each bar, and a column for each symbol."""

    names: tuple[str, ...]
    profit: Floats
    """So far, floating profit included."""
    lots: Floats
    spread_paid: Floats


@dataclass(frozen=True, eq=False)
class Run:
    """One account's way through a span of bars."""

    deals: Deals
    time: Ints
    """Each tested bar's opening time. ``balance``, ``equity`` and ``lots`` stand at its close."""
    balance: Floats
    equity: Floats
    lots: Floats
    """The position, negative when short. In a basket, the lots of all symbols, long or short."""
    timeframe_seconds: int
    digits: int
    equity_drawdown: Drawdown
    """Measured inside the bars too, so it is at least what ``equity`` shows."""
    lowest_margin_level_pct: float | None
    ambiguous_bars: int
    """Bars that left the order of fills unknown, as by touching a stop and a target. The worse was taken."""
    refused_orders: Mapping[str, int]
    """Counts by reason; only reasons that occurred."""
    spread_paid: float
    """Money lost to spread and slippage. It is already inside the deals' profits."""
    halted_time: int | None = None
    """When an agent passed its drawdown limit and went flat for good."""
    peak_equity: float = 0.0
    """Inside the bars too. Neither this nor the fields below are stored."""
    by_symbol: BySymbol | None = None
    netted_hedges: int = 0
    """The brackets that netting set against an opposite one."""

    def of_symbol(self, name: str, time: Ints) -> Self:
        """Return one symbol's share of the deals and curves, on its own bars. Other figures stay the whole run's."""
        if self.by_symbol is None:
            return self
        place = np.searchsorted(self.time, time), self.by_symbol.names.index(name)
        equity, deals = self.deals.deposit + self.by_symbol.profit[place], self.deals.taken(self.deals.symbol == name)
        curves: dict[str, Any] = {"time": time, "balance": equity, "equity": equity, "lots": self.by_symbol.lots[place]}
        return replace(
            self, deals=deals, **curves, spread_paid=float(self.by_symbol.spread_paid[place[1]]), by_symbol=None
        )

    @property
    def net_profit(self) -> float:
        return round(float(self.balance[-1]) - self.deals.deposit, 2)


def joined_deals(parts: Sequence[Deals]) -> Deals:
    """Return the deals of several accounts, one after another, with their tickets numbered on."""
    details, opened = [], 0
    for part in parts:
        if part.details:
            details.append(replace(part.details, ticket=part.details.ticket + opened))
            opened += int(part.details.ticket.max(initial=0))
    return replace(parts[0], **_joined_columns(parts), details=replace(details[0], **_joined_columns(details)))


def _joined_columns(records: Sequence[Any]) -> dict[str, Any]:
    names = [field.name for field in fields(records[0]) if isinstance(getattr(records[0], field.name), np.ndarray)]
    return {name: np.concatenate([getattr(record, name) for record in records]) for name in names}
