"""The record of a test: its run, what it assumed, and what it proves."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tradesim.account.run import Run
from tradesim.base.arrays import Floats
from tradesim.evidence.finding import Finding
from tradesim.evidence.record import Evidence, SymbolResult
from tradesim.evidence.verdict import verdict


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
    """For a rule: the same for any two tests of its code with the same parameters."""
    other_trials: int = 0
    """The other traders in the workspace that have been tested on these bars."""
    unknown_range_trades: int = 0
    """The trades that were open in a bar whose high and low are unknown."""
    symbols: tuple[SymbolResult, ...] = ()
    """Those of a basket."""
    candles: Candles | None = None
    id: str | None = None
    """Under which the workspace holds it, if it does."""

    @property
    def verdict(self) -> str | None:
        """Return one sentence on skill or luck."""
        if self.evidence is None:
            return None
        return verdict(self.evidence, self.run, in_sample=self.in_sample, other_trials=self.other_trials)
