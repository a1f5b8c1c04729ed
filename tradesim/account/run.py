"""What an account did, in the trader's units. Engines fill these in and reports read them."""

from collections.abc import Mapping
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Drawdown:
    """MetaTrader's three drawdowns of one curve."""

    absolute: float
    maximal: float
    maximal_pct: float
    relative_pct: float
    relative: float


@dataclass(frozen=True, eq=False)
class Run:
    """One account's way through a span of bars."""

    deals: Deals
    time: Ints
    """Each tested bar's opening time. ``balance``, ``equity`` and ``lots`` stand at its close."""
    balance: Floats
    equity: Floats
    lots: Floats
    """The position, negative when short."""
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
    """Inside the bars too. It is not stored."""

    @property
    def net_profit(self) -> float:
        return round(float(self.balance[-1]) - self.deals.deposit, 2)
