"""What a test produces, in the trader's units. Engines fill these in and reports read them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tradesim.arrays import Flags, Floats, Ints
from tradesim.evidence.finding import Finding
from tradesim.evidence.record import Evidence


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


@dataclass(frozen=True, eq=False)
class Candles:
    """The bid prices of a run's bars."""

    open: Floats
    high: Floats
    low: Floats
    close: Floats


@dataclass(frozen=True)
class ModelUsed:
    """The trained model behind an agent's test."""

    id: str
    trained_from: int
    trained_to: int
    """The end of the training span, validation included. Excluded, like every ``to``."""


@dataclass(frozen=True, eq=False)
class Backtest:
    """A run, with all that a reader needs in order to judge it."""

    run: Run
    trader: str
    """The agent's or strategy's name. A user's text."""
    symbol: str
    timeframe: str
    currency: str
    source: str
    engine: str
    costs: Mapping[str, object]
    """The assumed costs as JSON values."""
    cost_lines: tuple[str, ...]
    """The same in words."""
    synthetic: bool = False
    in_sample: bool = False
    model: ModelUsed | None = None
    parameters: Mapping[str, object] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """Sentences that qualify the figures: holes in the bars, an inferred clock, an agent that never traded."""
    evidence: Evidence | None = None
    finding: Finding | None = None
    """What an agent learned."""
    trader_id: str = ""
    """The same for any two tests of one model, or of one strategy's code with the same parameters."""
    other_trials: int = 0
    """The other traders in the workspace that have been tested on these bars."""
    unknown_range_trades: int = 0
    """The trades that were open in a bar whose high and low are unknown."""
    candles: Candles | None = None
    id: str | None = None
    """Under which the workspace holds it, if it does."""

    @property
    def verdict(self) -> str | None:
        """One sentence on skill or luck."""
        from tradesim.evidence.verdict import verdict  # It reads runs, and so imports this module.

        if self.evidence is None:
            return None
        return verdict(self.evidence, self.run, in_sample=self.in_sample, other_trials=self.other_trials)
