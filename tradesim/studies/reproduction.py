"""What reproducing an article's test gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from tradesim.arrays import Floats, Ints
from tradesim.studies.articles import Article

Figures = Mapping[str, float | None]


class Case(NamedTuple):
    """One way of testing a trained seed."""

    span: str
    """``in_sample`` or ``out_of_sample``."""
    policy: str
    """``mean`` or ``sampled``."""
    costs: str
    """``default``, or ``recorded`` for the file's own spread."""

    @property
    def key(self) -> str:
        return ".".join(self)


class Spread(NamedTuple):
    median: float
    lowest: float
    highest: float


@dataclass(frozen=True, eq=False)
class Seed:
    seed: int
    seconds: float
    figures: Mapping[Case, Figures]
    equity: Mapping[Case, Floats]


@dataclass(frozen=True)
class Chance:
    """Coin flippers with the article's number of trades, on its test bars."""

    costs: str
    lots: float
    traders: int
    return_deviation_pct: float
    reached: Mapping[str, float]
    """The share of them that matched or beat each of the article's figures."""


@dataclass(frozen=True, eq=False)
class Reproduction:
    agent: str
    recipe: str
    article: Article
    market: str
    source: str
    samples_seen: int
    times: Mapping[str, Ints]
    """The bars of each span."""
    seeds: tuple[Seed, ...]
    failures: Mapping[str, str]
    chance: tuple[Chance, ...]
    cost_lines: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def cases(self) -> list[Case]:
        return list(self.seeds[0].figures)

    def values(self, case: Case, figure: str) -> list[float]:
        """One from each seed for which the figure is defined."""
        return [value for seed in self.seeds if (value := seed.figures[case][figure]) is not None]

    def spread(self, case: Case, figure: str) -> Spread | None:
        values = self.values(case, figure)
        return Spread(median(values), min(values), max(values)) if values else None

    def seeds_reaching(self, case: Case, figure: str) -> int:
        """How many seeds matched or beat the article's return or profit factor."""
        return sum(value >= self.article.figures[case.span][figure] for value in self.values(case, figure))
