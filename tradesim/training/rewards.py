"""What a step is worth to a learner. Reports and the choice of checkpoint count money, and never look here."""

from dataclasses import dataclass
from itertools import starmap
from typing import NamedTuple

import numpy as np

from tradesim.account.actions import BUY_LOTS, LARGEST_VOLUME, SELL_LOTS
from tradesim.account.layout import BALANCE, EQUITY, FLOATING, LOTS
from tradesim.account.lineup import Lineup
from tradesim.account.sizing import lot_worth, sizing
from tradesim.base.arrays import Floats, Ints, Singles
from tradesim.base.errors import TradesimError
from tradesim.base.own_code import Code
from tradesim.base.plugins import blamed_on
from tradesim.training.forecast.prospects import Costs, exact_costs, moves, units
from tradesim.training.interface import Interface

_AMPLE_EDGES = 2


@dataclass(frozen=True, eq=False)
class Outcome:
    """What some steps of one bar each did to an account. Arrays, in money unless named otherwise."""

    equity_change: Floats
    """After all costs. This is the usual reward."""
    balance_change: Floats
    equity: Floats
    floating_profit: Floats
    lots: Floats
    """At the bar's close, negative when short."""
    lots_before: Floats
    bar_risk: float
    """A bar's usual gain or loss on the largest position."""


class Reward(NamedTuple):
    """In units of a bar's risk, or with a forecast, of what the full edge earns."""

    net: Floats
    costs: Floats
    """The part of an expected reward that was paid. 0 in a real one, where it is not known apart."""


class Rewards:
    """Values the steps on the rows of a lineup.

    The market does not answer to actions, so with a forecast a step is worth what it was expected to earn. The move
    that really came would only add noise, twenty times the size of a real edge.
    """

    def __init__(self, lineup: Lineup, interface: Interface, forecasts: Singles | None) -> None:
        self._lineup, self._first_bar, self._interface = lineup, lineup.rows.start, interface
        parts, joined = lineup.parts, lineup.joined
        sizes = [sizing(one, interface.rules)[own.start : own.stop + 1, LARGEST_VOLUME] for one, own in parts]
        self.follows_risk, self._has_forecast = bool(interface.rules.risk_pct), forecasts is not None
        self._steps_per_cent = joined(sizes) if self.follows_risk else sizes[0]
        self._lots = np.array([(one.symbol.lot_step, one.symbol.min_lots, one.symbol.lot_limit) for one, _ in parts])
        if forecasts is not None:
            self._forecast = forecasts[:-1, 0]
            self._costs = Costs(*map(joined, zip(*starmap(exact_costs, parts), strict=True)))
            self._surprise = joined([*starmap(moves, parts)]) - self._forecast
            # Past this the largest position is right anyway, and more would only crowd out the finer choices.
            ample = _AMPLE_EDGES * interface.full_edge + sum(self._costs)
            self._gain = self._forecast.clip(-ample, ample)
            self._lot_risk = joined([units(one, own) * lot_worth(one, own.start, own.stop) for one, own in parts])

    def largest_lots(self, bars: Ints, equity: Floats) -> Floats:
        """Return the largest position before each of ``bars``, as the account sets it, but at least a lot step."""
        if not self.follows_risk:
            return np.full(len(bars), self._interface.rules.max_lots)
        lot_step, _, lot_limit = self._lots[self._lineup.owners(bars)].T
        steps = np.floor(100 * equity * self._steps_per_cent[bars - self._first_bar] + 1e-6)
        lots: Floats = (steps * lot_step).clip(lot_step, lot_limit)
        return lots

    def bar_risk(self, equity: Floats) -> Floats:
        """Return a bar's usual gain or loss on the largest position, in money."""
        usual, deposit = float(self._interface.scaler.bar_risk[0]), self._lineup.market.terms.deposit
        return usual * (equity / deposit).clip(min=1e-3) if self.follows_risk else np.full(len(equity), usual)

    def expected(self, held: Floats, position: Floats, rows: slice | Ints) -> Reward:
        """Return the forecast gain less the exact costs and a charge for risk, from shares of the largest position."""
        edge, costs = self._interface.full_edge, self._costs.of(held, position, rows)
        return Reward((position * self._gain[rows] - costs) / edge - position**2 / 2, costs / edge)

    def of(self, bars: Ints, before: Floats, actions: Singles, after: Floats) -> Reward:
        """Return the reward of a step on each of ``bars``, from the raw accounts."""
        own, usual = self._interface.settings.reward, float(self._interface.scaler.bar_risk[0])
        if not self._has_forecast:
            return Reward(_money(own, before, after, usual) / self.bar_risk(before[:, EQUITY]), np.zeros(len(bars)))
        rows, largest = bars - self._first_bar, self.largest_lots(bars, before[:, EQUITY])
        position = after[:, LOTS] / largest
        reward = self.expected(before[:, LOTS] / largest, position, rows)
        # A position that a stop or a target closed within the bar paid for both of its deals, and held no forecast.
        wish, rules = (actions[:, BUY_LOTS] - actions[:, SELL_LOTS]).astype(np.float64), self._interface.rules
        least = np.maximum(rules.dead_zone, self._lots[self._lineup.owners(bars), 1] / largest)
        if (closed := (position == 0) & (np.abs(wish) >= least)).any():
            held = before[:, LOTS] / largest
            paid = (self._costs.of(held, wish, rows) + self._costs.of(wish, position, rows)) / self._interface.full_edge
            reward = Reward(np.where(closed, -paid - wish**2 / 2, reward.net), np.where(closed, paid, reward.costs))
        if own is None:
            return reward
        # The user's reward may care about the noise. Its mean over a surprise and its mirror image keeps just that.
        unit, edge = largest * self._lot_risk[rows], self._interface.full_edge
        gain, surprise = unit * edge * (reward.net + position**2 / 2), unit * position * self._surprise[rows]
        worlds = [after.copy(), after.copy()]
        for world, change in zip(worlds, (gain + surprise, gain - surprise), strict=True):
            world[:, [EQUITY, FLOATING]] += (before[:, EQUITY] + change - after[:, EQUITY])[:, None]
        money = sum(_money(own, before, world, usual) for world in worlds) / 2
        return Reward(money / (unit * edge) - position**2 / 2, reward.costs)


def _money(own: Code | None, before: Floats, after: Floats, bar_risk: float) -> Floats:
    """Return each step's change in equity, or what the user's reward makes of it."""
    money: Floats = after[:, EQUITY] - before[:, EQUITY]
    if own is None:
        return money
    function, now = own.load(), after.T.copy()
    realised, lots_before = now[BALANCE] - before[:, BALANCE], before[:, LOTS].copy()
    with blamed_on(f"The reward {own}"), np.errstate(all="ignore"):
        outcome = Outcome(money, realised, now[EQUITY], now[FLOATING], now[LOTS], lots_before, bar_risk)
        money = np.asarray(function(outcome), np.float64)
        if money.shape != (len(after),):
            raise TradesimError(f"it must return one number for each of {len(after)} steps, not shape {money.shape}.")
        if not np.isfinite(money).all():
            raise TradesimError("it gave NaN or infinity.")
    return money
