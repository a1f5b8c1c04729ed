"""Scoring a learner on a planted market, against an oracle who knows the rule but pays the same costs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.arrays import Floats
from tradesim.engines.batch import run_policy
from tradesim.evidence.costs import net_profit
from tradesim.market.features import first_tradable_bar
from tradesim.market.market import Market, build_market
from tradesim.market.synthetic import Rule, plant, synthetic_symbol
from tradesim.market.terms import Terms
from tradesim.results import Run

_STANCES = np.array([[[0, 0, 0, 0, 0, 0]], [[1, 1, 1, 0, 0, 0]], [[0, 0, 0, 1, 1, 1]]], np.float32)
"""Flat, long and short, so that a side of 0, 1 or -1 picks its action."""


def oracle_sides(expected_move: Floats, spread_points: float) -> list[int]:
    """Take a side whenever the expected move pays for the turn, and otherwise stay as before."""
    sides, side = [], 0
    for move in expected_move.tolist():
        if abs(move) > spread_points / 2:
            side = 1 if move > 0 else -1
        sides.append(side)
    return sides


@dataclass(frozen=True, eq=False)
class Exam:
    """A planted market, split into bars to train on and bars to be scored on."""

    market: Market
    training: range
    test: range
    expected_move: Floats

    @classmethod
    def of(cls, rule: str | Rule, seed: int, training_bars: int = 12_000, test_bars: int = 6_000) -> Self:
        first = first_tradable_bar(20)
        split, end = first + training_bars, first + training_bars + test_bars
        planted = plant(rule, end, seed)
        market = build_market(planted.bars, synthetic_symbol(), Terms(), synthetic=True)
        return cls(market, range(first, split), range(split, end), planted.expected_move)

    @cached_property
    def oracle_profit(self) -> float:
        """At the agents' own lot cap, with stops out of reach."""
        symbol = self.market.symbol
        sides = oracle_sides(self.expected_move[self.test.start :], symbol.spread_points)
        rules = ActionRules(symbol.max_lots, float(self.market.bars.low.min()) / 2)
        return net_profit(run_policy(self.market, self.test, rules, lambda step, _: _STANCES[sides[step]]))

    def score(self, run: Run) -> float:
        """The share of the oracle's net profit."""
        return net_profit(run) / self.oracle_profit

    def random_run(self, rules: ActionRules, seed: int) -> Run:
        """A policy that draws all six numbers afresh on every bar."""
        actions = np.random.default_rng(seed).random((len(self.test), 1, 6), np.float32)
        return run_policy(self.market, self.test, rules, lambda step, _: actions[step])
