"""What an agent learned, and how that held up on the tested bars, as plain values that JSON can hold."""

from dataclasses import dataclass
from typing import Literal

Absence = Literal["no signal", "faded", "below costs", "side", "smallest lot", "refused", "halted", "no wish"]
"""Why an agent stayed out. ``no wish`` is for a policy with no forecast, which cannot tell the first three apart."""


@dataclass(frozen=True)
class Correlation:
    """With the move that followed, and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Influence:
    """An input that matters."""

    name: str
    correlation: float
    """For a forecast's term, with the next move, as expected after training. Otherwise, with the position wished."""
    chance: float | None = None
    """That a forecast's term is real."""
    has_faded: bool = False


@dataclass(frozen=True)
class RoundTrip:
    """Opening a position and closing it, on average, in points."""

    expected_points: float | None
    """The forecast's gain before costs. None without a forecast."""
    gained_points: float
    """What the price really gave, before costs."""
    cost_points: float
    was_traded: bool
    """If not, these are the round trips of following the forecast's sign."""
    unit: str = "points"
    """A basket's symbols have points of different sizes, so its figures are in basis points of the price."""


@dataclass(frozen=True)
class Series:
    """A figure at the end of each of some stretches of a test, or of a training."""

    at: tuple[int, ...]
    values: tuple[float, ...]


@dataclass(frozen=True)
class Finding:
    has_forecast: bool
    """Without one, ``correlation`` is that of the position that the policy wished for."""
    correlation: Correlation | None
    round_trip: RoundTrip | None
    influences: tuple[Influence, ...]
    long_pct: float
    short_pct: float
    flat_pct: float
    absence: Absence | None
    training_bars: int
    smallest_correlation: float
    """The faintest simple edge that the training bars could have told from chance."""
    smallest_sharpe: float
    """The same as a yearly Sharpe ratio, before costs."""
    forecast_size: Series | None = None
    """The usual size of the next bar's forecast, in basis points of the price."""
    round_trip_cost: Series | None = None
    learning_profit: Series | None = None
    """An average account's, on the bars that were learned from, by the number of updates."""
    linear_equity: Series | None = None
    """That of ``linear`` on the same forecast, bars and limits."""
