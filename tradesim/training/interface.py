"""What observations and actions mean. A policy works only through the interface that it was trained with."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import starmap
from typing import NamedTuple, Self

import numpy as np

from tradesim.account.actions import ACTION_SIZE, BUY_LOTS, SELL_LOTS, ActionRules
from tradesim.account.lineup import Lineup
from tradesim.account.observation import ACCOUNT_SIZE
from tradesim.account.run import Run
from tradesim.base.arrays import Floats, Singles
from tradesim.base.progress import Progress, report_bars
from tradesim.engines.batch import Decide, Engine
from tradesim.features.windows import Features
from tradesim.market.market import Market
from tradesim.training.devices import one_blas_thread
from tradesim.training.forecast.forecaster import HORIZON_BARS, Forecaster, Lesson, fit_forecaster, outlook
from tradesim.training.forecast.prospects import exact_costs, expected_costs, moves, usual_spread_bars
from tradesim.training.scaling import Scaler, fit_scaler
from tradesim.training.settings import TrainingSettings


class Tested(NamedTuple):
    """A policy's way through a span. Arrays follow the rows of its lineup."""

    run: Run
    actions: Singles
    accounts: Singles
    """What it was shown of its account before each action, unscaled."""
    forecasts: Singles | None
    """For each decision and horizon, in volatilities, if the policy has a forecast."""

    @property
    def wish(self) -> Floats:
        """Return the position that it asked for on each bar, as a share of the largest."""
        return (self.actions[:, BUY_LOTS] - self.actions[:, SELL_LOTS]).astype(np.float64)

    def by_symbol(self, lineup: Lineup) -> list[tuple[Market, range, Tested]]:
        """Return each symbol with its bars and its own share of the test."""
        parts = []
        for rows, (member, own) in lineup.each():
            first = rows.start - lineup.rows.start
            run = self.run.of_symbol(member.symbol.name, member.bars.time[own.start : own.stop])
            steps = slice(first, first + len(own))
            forecasts = None if self.forecasts is None else self.forecasts[first : steps.stop + 1]
            parts.append((member, own, Tested(run, self.actions[steps], self.accounts[steps], forecasts)))
        return parts


@dataclass(frozen=True, eq=False)
class Interface:
    settings: TrainingSettings
    rules: ActionRules
    scaler: Scaler
    forecaster: Forecaster | None
    """None if the settings ask for no forecast, or nothing has been learned yet."""

    @property
    def is_pooled(self) -> bool:
        """Tell whether it was fitted to a basket, and so reads the basket's features too."""
        return len(self.scaler.feature_mean) > len(self.settings.feature_names)

    def scaled_features(self, market: Market, span: range) -> Features:
        """Return one symbol's features, scaled as in training."""
        features = self.settings.checked_features(market, span, pooled=self.is_pooled)
        return replace(features, values=self.scaler.features(features.values))

    def features(self, lineup: Lineup) -> Features:
        """Return what the policy sees before each row: the scaled window, or else the forecast and the costs."""
        if not self.settings.forecast:
            return self.scaled_features(lineup.market, lineup.span)
        values, times, own_moves, ranges, forecasts = map(
            lineup.joined, zip(*starmap(self._outlook, lineup.parts), strict=True)
        )
        return Features(lineup.rows.start - 1, values, times, 1, own_moves, ranges, forecasts)

    def _outlook(self, market: Market, span: range) -> tuple[Singles, ...]:
        features = self.scaled_features(market, span)
        decisions, newest = range(span.start, span.stop + 1), slice(features.window_bars - 1, None)
        forecasts = np.zeros((len(decisions), len(HORIZON_BARS)), np.float32)
        if self.forecaster:
            with one_blas_thread():
                forecasts = self.forecaster.over(features, decisions)
        costs = np.stack(expected_costs(market, span), axis=1, dtype=np.float32)
        others = (rows[newest].copy() for rows in (features.times, features.moves, features.ranges))
        return outlook(np.hstack([forecasts, costs]), self.full_edge), *others, forecasts

    @property
    def full_edge(self) -> float:
        """Return the unit of rewards, in volatilities.

        With a forecast, it is the one that earns the largest position.
        """
        return float(self.forecaster.full_edge[0]) if self.forecaster else 1.0

    def trade(
        self, lineup: Lineup, decide: Decide, forecasts: Singles | None, engine: Engine, progress: Progress
    ) -> Tested:
        """Let ``decide`` trade one portfolio under these rules, and record what it saw and did."""
        turns = lineup.turns
        actions, accounts = (np.zeros((*turns.shape, size), np.float32) for size in (ACTION_SIZE, ACCOUNT_SIZE))

        def recorded(step: int, account: Singles) -> Singles:
            report_bars(progress, step + 1, len(turns))
            accounts[step] = account
            actions[step] = action = decide(step, account)
            return action

        run = engine(lineup, self.rules, recorded)
        actions, accounts = (
            lineup.joined([record[own, place] for place, own in enumerate(turns.T)]) for record in (actions, accounts)
        )
        return Tested(run, actions, accounts, forecasts)

    def after_peak(self, equity: float) -> Self:
        """Return this interface for an account that has already been as high as ``equity``."""
        return replace(self, rules=replace(self.rules, earlier_peak=equity))

    def limited(self, market: Market, span: range, limits: Mapping[str, object], trained_deposit: float) -> Self:
        """Return this interface for a test: with the user's ``limits``, and any fixed lots scaled to the deposit."""
        symbol, fixed_lots = market.symbol, self.rules.max_lots
        settings = self.settings.with_limits(limits)
        if settings.risk_pct:
            rules = replace(self.rules, max_lots=0.0, risk_pct=settings.risk_pct)
        else:
            lots = min(max(fixed_lots * market.terms.deposit / trained_deposit, symbol.min_lots), symbol.lot_limit)
            rules = replace(self.rules, max_lots=round(symbol.steps(lots) * symbol.lot_step, 8))
        scaler = self.scaler.resized(market, span, self.rules, rules)
        return replace(self, settings=settings, rules=settings.limiting(rules), scaler=scaler)


def fit_interface(market: Market, span: range, settings: TrainingSettings) -> Interface:
    """Return the scale, and any forecast, that the bars of ``span`` teach."""
    rules = settings.action_rules(market, span)
    interface = Interface(settings, rules, fit_scaler(market, span, settings, rules), None)
    if not settings.forecast:
        return interface
    clock = market.bars.timeframe_seconds if settings.time_inputs == "pairs" else None
    lessons = [_lesson(interface, *part) for part in settings.lineup(market, span).parts]
    names = settings.names_of_features(pooled=market.is_basket)
    with one_blas_thread():
        forecaster = fit_forecaster(lessons, names, len(settings.extra_features), clock)
    return replace(interface, forecaster=forecaster)


def _lesson(interface: Interface, market: Market, span: range) -> Lesson:
    costs, time = exact_costs(market, span), market.bars.time[span.start : span.stop]
    outcomes = moves(market, span), usual_spread_bars(market, span), (costs.buying + costs.selling) / 2
    return Lesson(interface.scaled_features(market, span), span, time, *outcomes)


def to_shares(actions: Singles) -> Singles:
    """Turn an outside learner's actions, from -1 to 1, into the account's shares from 0 to 1."""
    return np.asarray(actions, np.float32) * 0.5 + 0.5
