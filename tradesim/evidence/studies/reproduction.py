"""The two articles' tests, and what reproducing one gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from tradesim.base.arrays import Floats, Ints

FIGURES = ("return_pct", "profit_factor", "equity_dd_pct", "balance_dd_pct", "trades", "won_pct")
Figures = Mapping[str, float | None]


ARTICLE_MARKET = "EURUSD-H1"


@dataclass(frozen=True)
class Article:
    title: str
    dates: Mapping[str, tuple[str, str]]
    """``in_sample``, which is the training span, and ``out_of_sample``."""
    figures: Mapping[str, Mapping[str, float]]
    """Those of FIGURES that it gives, for each span."""


ARTICLES = {
    "bac": Article(
        'Gizlyk, "Neural networks made easy", part 51',
        {"in_sample": ("2023-01-01", "2023-06-01"), "out_of_sample": ("2023-06-01", "2023-07-01")},
        {
            "in_sample": dict(zip(FIGURES, (16, 1.53, 8.41, 6.68, 99, 51.5), strict=True)),
            "out_of_sample": {"return_pct": 3, "profit_factor": 3.12, "trades": 11, "won_pct": 36.4},
        },
    ),
    "smac": Article(
        'Gizlyk, "Neural networks made easy", part 57',
        {"in_sample": ("2023-01-01", "2023-08-01"), "out_of_sample": ("2023-08-01", "2023-09-01")},
        {"in_sample": {}, "out_of_sample": {"return_pct": 23.98, "profit_factor": 1.28, "trades": 263, "won_pct": 47}},
    ),
}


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


class SeedRange(NamedTuple):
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
        """Return one from each seed for which the figure is defined."""
        return [value for seed in self.seeds if (value := seed.figures[case][figure]) is not None]

    def spread(self, case: Case, figure: str) -> SeedRange | None:
        values = self.values(case, figure)
        return SeedRange(median(values), min(values), max(values)) if values else None

    def seeds_reaching(self, case: Case, figure: str) -> int:
        """Return how many seeds matched or beat the article's return or profit factor."""
        return sum(value >= self.article.figures[case.span][figure] for value in self.values(case, figure))
