"""The two articles' tests, and the figures that they report."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.account.books import read_run
from tradesim.engines.batch import replay
from tradesim.market.market import Market
from tradesim.results import Run

ARTICLE_MARKET = "EURUSD-H1"
FIGURES = ("return_pct", "profit_factor", "equity_dd_pct", "balance_dd_pct", "trades", "won_pct")
COIN_FLIPPERS = 1_000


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


def coin_flippers(market: Market, span: range, lots: float, trades: int) -> list[Run]:
    """Traders who cut the span at random into ``trades`` turns, long and short by turns from a tossed first side."""
    random = np.random.default_rng(0)
    turns = np.zeros((COIN_FLIPPERS, len(span)), np.int64)
    turns[:, 1:trades] = 1
    turns[:, 1:] = random.permuted(turns[:, 1:], axis=1)
    turns[:, 0] = random.integers(2, size=COIN_FLIPPERS)
    is_long = turns.cumsum(axis=1) % 2 == 1
    actions = np.where(
        is_long[..., None], np.array([1, 1, 1, 0, 0, 0], np.float32), np.array([0, 0, 0, 1, 1, 1], np.float32)
    )
    out_of_reach = float(market.bars.open[span.start]) / 2
    book = replay(market, span.start, ActionRules(lots, out_of_reach), actions)
    return [read_run(market, book, index) for index in range(COIN_FLIPPERS)]
