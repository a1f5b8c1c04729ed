"""What a walk-forward study gives."""

from collections.abc import Mapping
from dataclasses import dataclass

from tradesim.account.run import Run
from tradesim.evidence.backtest import Backtest
from tradesim.evidence.studies.reproduction import FIGURES, Figures
from tradesim.evidence.studies.statistics import InterquartileMean, interquartile_mean, majority_p_value


@dataclass(frozen=True)
class FoldDates:
    """Times on the bars' clock. Each ``to`` is excluded."""

    number: int
    trained_from: int | None
    """None when there was nothing to train or choose."""
    trained_to: int | None
    tested_from: int
    tested_to: int


@dataclass(frozen=True)
class FoldTest:
    """One seed in one fold."""

    opening_balance: float
    net_profit: float
    figures: Figures | None
    """On the opening balance. None if the fold was sat out."""
    chosen: Mapping[str, object]
    """The values that the fold's training bars picked."""
    sat_out: str | None = None
    """Why it did not trade: its job failed, or no money was left."""


@dataclass(frozen=True, eq=False)
class SeedWalk:
    """One seed's account, through all the folds."""

    seed: int
    run: Run
    figures: Figures
    p_value: float
    folds: tuple[FoldTest, ...]


@dataclass(frozen=True, eq=False)
class WalkForward:
    backtest: Backtest
    """The stitched run of the first seed, which is chosen before any result is known."""
    folds: tuple[FoldDates, ...]
    seeds: tuple[SeedWalk, ...]
    anchored: bool
    gap_bars: int
    combinations: int
    """How many sets of parameters each fold chose among."""
    failures: Mapping[str, str]

    @property
    def over_seeds(self) -> dict[str, InterquartileMean | None]:
        """Return each figure over the seeds.

        None for a figure that any seed leaves undefined, since leaving that seed out would bias it.
        """
        middles = {}
        for name in FIGURES:
            values = [value for seed in self.seeds if (value := seed.figures[name]) is not None]
            middles[name] = interquartile_mean(values) if len(values) == len(self.seeds) else None
        return middles

    @property
    def p_value_over_seeds(self) -> float:
        return majority_p_value([seed.p_value for seed in self.seeds])
