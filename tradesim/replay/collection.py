"""The outcome of collecting passes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Collection:
    market: str
    player: str
    """A model's id, or ``random``."""
    passes: int
    steps: int
    seconds: float
    kept: int
    """The passes that met ``min_profit``, and so were stored."""
    dropped: int
    """The oldest passes on the same terms, which made way."""
    stored: int
    """All that the store now holds for this market."""
    median_profit: float
    best_profit: float
