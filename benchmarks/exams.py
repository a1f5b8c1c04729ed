"""Scoring a learner on a planted market, against an oracle who knows the rule but pays the same costs."""

from dataclasses import dataclass, replace
from functools import cached_property

import faint
import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.account.lineup import Lineup
from tradesim.engines.batch import run_policy
from tradesim.features.volatility import YEAR, volatility
from tradesim.features.windows import first_tradable_bar
from tradesim.market.market import Market, build_market
from tradesim.market.synthetic import plant, synthetic_symbol
from tradesim.market.terms import Terms
from tradesim.training.band import follow_band

FIRST_BAR = first_tradable_bar(24)
SPREAD_POINTS = 10
_STANCES = np.array([[[0, 0, 0, 0, 0, 0]], [[1, 1, 1, 0, 0, 0]], [[0, 0, 0, 1, 1, 1]]], np.float32)
"""Flat, long and short, so that a side of 0, 1 or -1 picks its action."""


def oracle_sides(expected_move, spread_points):
    """Take a side whenever the expected move pays for the turn, and otherwise stay as before."""
    sides, side = [], 0
    for move in expected_move.tolist():
        if abs(move) > spread_points / 2:
            side = 1 if move > 0 else -1
        sides.append(side)
    return sides


def banded(forecast, width, size):
    """Return positions of ``forecast / size``, up to 1, that move only when they are ``width`` away from that."""
    positions = np.zeros(len(forecast))
    follow_band((forecast - width) / size, (forecast + width) / size, 0.0, 0.0, positions)
    return positions


def expected_sharpe(position, drift, move):
    """Return a bar's mean gain from the drift, less the spreads, over the deviation of its whole gain. In points."""
    gain = position * drift - np.abs(np.diff(position, prepend=0)) * SPREAD_POINTS / 2
    return float(gain.mean() / np.std(position * move)) if position.any() else 0.0


@dataclass(frozen=True, eq=False)
class Exam:
    """A planted market, split into bars to train on and bars to be scored on."""

    market: Market
    training: range
    test: range
    expected_move: np.ndarray

    @classmethod
    def of(cls, rule, seed, training_bars=12_000, test_bars=6_000, planting=plant):
        split, end = FIRST_BAR + training_bars, FIRST_BAR + training_bars + test_bars
        planted = planting(rule, end, seed)
        market = build_market(planted.bars, synthetic_symbol(), Terms(), synthetic=True)
        return cls(market, range(FIRST_BAR, split), range(split, end), planted.expected_move)

    @classmethod
    def faint(cls, rule, seed, training_bars=faint.LEARNING_BARS, test_bars=faint.TEST_BARS):
        return cls.of(rule, seed, training_bars, test_bars, faint.plant_faint)

    @cached_property
    def moves(self):
        """Each bar's close less its open, in points."""
        return (self.market.bars.close - self.market.bars.open) * 1e5

    @cached_property
    def units(self):
        """The volatility known before each bar, in points."""
        return np.r_[1, volatility(self.market.bars).bar[:-1] * 1e5]

    def best_band(self, forecast, drift, span):
        """Return the width and size that do best on ``span`` if ``drift`` is right. ``forecast`` is in volatilities."""
        rows, usual = slice(span.start, span.stop), np.sqrt(np.mean(forecast[span.start : span.stop] ** 2)) + 1e-12
        bands = [(usual * width, usual * size) for width in np.arange(0, 2, 0.05) for size in (0.01, 1, 2, 4)]
        unit, moves = self.units[rows], self.moves[rows]
        return max(bands, key=lambda band: expected_sharpe(banded(forecast[rows], *band) / unit, drift[rows], moves))

    def sharpe(self, position):
        """Return the expected Sharpe ratio of a position on each test bar, in which the bars' luck has no part."""
        return expected_sharpe(position, self.expected_move[self.test.start :], self.moves[self.test.start :])

    @cached_property
    def oracle_sharpe(self):
        """That of a position in proportion to the drift, outside the band that does best on the test bars."""
        drift, first = self.expected_move / self.units, self.test.start
        band = self.best_band(drift, self.expected_move, self.test)
        return self.sharpe(banded(drift[first:], *band) / self.units[first:])

    def position(self, run):
        """Return a run's lots for each unit of equity, so that its growth does not count."""
        return run.lots / np.r_[run.deals.deposit, run.equity[:-1]]

    def faint_score(self, run):
        """Return a run's share of the oracle's expected Sharpe ratio."""
        return self.sharpe(self.position(run)) / self.oracle_sharpe

    def position_spreads_pct(self, position):
        """Return a position's yearly spreads, in percent of equity, if its largest risked 15% a year."""
        bars_a_year = volatility(self.market.bars).bars_a_year[-1]
        largest = np.abs(position * self.units[self.test.start :]).max() * bars_a_year**0.5 + 1e-30
        return float(15 * np.abs(np.diff(position)).mean() * SPREAD_POINTS / 2 * bars_a_year / largest)

    def yearly_spreads_pct(self, run):
        return 100 * run.spread_paid / run.deals.deposit * YEAR / (run.time[-1] - run.time[0])

    @cached_property
    def oracle_profit(self):
        """At one lot, with stops out of reach."""
        sides = oracle_sides(self.expected_move[self.test.start :], SPREAD_POINTS)
        rules = ActionRules(1.0, float(self.market.bars.low.min()) / 2)
        return run_policy(Lineup(self.market, self.test), rules, lambda step, _: _STANCES[sides[step]]).net_profit

    def score(self, policy):
        """Return the policy's share of the oracle's net profit, with one lot as the largest position of both."""
        rules = replace(policy.rules.unlimited(), max_lots=1.0, risk_pct=0.0)
        scaler = policy.scaler.resized(self.market, self.test, policy.rules, rules)
        run = replace(policy, rules=rules, scaler=scaler).test(self.market, self.test).run
        return run.net_profit / self.oracle_profit
