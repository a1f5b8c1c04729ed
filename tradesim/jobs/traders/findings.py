"""Working out what an agent learned, from its test."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tradesim.account.actions import LARGEST_VOLUME
from tradesim.account.lineup import Lineup
from tradesim.account.sizing import sizing
from tradesim.base.arrays import Floats, Ints
from tradesim.evidence.bootstrap import last_bars
from tradesim.evidence.finding import Absence, Correlation, Finding, Influence, RoundTrip, Series
from tradesim.features.company import company
from tradesim.features.volatility import volatility
from tradesim.features.windows import TIME_SIZE
from tradesim.market.market import Market
from tradesim.training.forecast.prospects import exact_costs, moves, units, usual_spread_bars
from tradesim.training.interface import Interface, Tested

_DETECTED_Z = 4.0
"""A plain term gets an even chance of being real at about this many standard errors, since so many are tried."""
_LIKELY, _MOSTLY_FLAT = 0.5, 0.95
_SERIES_POINTS = 120
_SHOWN, _NOTABLE_CORRELATION, _SAMPLED_BARS = 4, 0.2, 4_000
_TIME_NAMES = {
    "pairs": ("the hour",) * 2 + ("the weekday",) * 2,
    "article": ("the date",) * 2 + ("the weekday", "the hour"),
}


Part = tuple[Market, range, Tested]


def finding(interface: Interface, lineup: Lineup, tested: Tested, training_bars: int) -> Finding:
    """Return what the policy that played ``tested`` had learned from its ``training_bars``."""
    parts, market = tested.by_symbol(lineup), lineup.market
    lots = np.concatenate([own.run.lots for _, _, own in parts])
    if interface.forecaster:
        influences = tuple(term for term in interface.forecaster.terms if (term.chance or 0) >= _LIKELY)[:_SHOWN]
    else:
        influences = _followed_inputs(interface, market, lineup.span, tested.wish)
    is_absent = np.mean(lots == 0) >= _MOSTLY_FLAT and len(tested.run.deals) < (1 - _MOSTLY_FLAT) * len(lots)
    has_signal = tested.forecasts is not None and any(not one.has_faded for one in influences)
    member, span, _ = parts[0]
    peers = company(member)
    separate_symbols = float(peers.symbols[span.stop - 1] * peers.risk_share[span.stop - 1]) ** 2
    smallest = min(_DETECTED_Z / max(training_bars, 1) ** 0.5, 1)
    forecast_size, round_trip_cost = _forecast_and_cost(parts, tested.run.time)
    return Finding(
        forecast_size=forecast_size,
        round_trip_cost=round_trip_cost,
        has_forecast=tested.forecasts is not None,
        correlation=_correlation(parts),
        round_trip=_round_trip(parts, was_traded=bool(lots.any()) or not has_signal, is_basket=market.is_basket),
        influences=influences,
        long_pct=100 * float(np.mean(lots > 0)),
        short_pct=100 * float(np.mean(lots < 0)),
        flat_pct=100 * float(np.mean(lots == 0)),
        absence=_absence(interface, parts, influences) if is_absent else None,
        training_bars=training_bars,
        smallest_correlation=smallest / separate_symbols**0.5,
        smallest_sharpe=smallest * float(volatility(member.bars).bars_a_year[span.stop - 1]) ** 0.5,
    )


def series_of(time: Ints, values: Floats) -> Series:
    """Return a curve at the ends of some even stretches."""
    ends = last_bars(len(time), _SERIES_POINTS)
    return Series(tuple(time[ends].tolist()), tuple(values[ends].round(2).tolist()))


def _forecast_and_cost(parts: Sequence[Part], time: Ints) -> tuple[Series | None, Series | None]:
    """Return the mean size of the forecast, and the mean cost of a round trip, in each stretch."""
    ends = time[last_bars(len(time), _SERIES_POINTS)]
    totals = np.zeros((3, len(ends)))
    for market, span, tested in parts:
        if (forecast := _forecast(tested)) is None:
            return None, None
        costs, stretch = exact_costs(market, span), np.searchsorted(ends, tested.run.time)
        basis_points = 10_000 * units(market, span) / market.bars.close[span.start - 1 : span.stop - 1]
        amounts = np.abs(forecast) * basis_points, (costs.buying + costs.selling) * basis_points, None
        totals += [np.bincount(stretch, amount, len(ends)) for amount in amounts]
    size, cost = (
        Series(tuple(ends.tolist()), tuple(row.round(3).tolist())) for row in totals[:2] / totals[2].clip(min=1)
    )
    return size, cost


def _forecast(tested: Tested) -> Floats | None:
    return None if tested.forecasts is None else tested.forecasts[:-1, 0].astype(np.float64)


def _correlation(parts: Sequence[Part]) -> Correlation | None:
    """Return it about zero, so that a steady drift counts.

    Its error allows for changing volatility, and for symbols that move together.
    """
    columns = []
    for market, span, tested in parts:
        usual, forecast = usual_spread_bars(market, span), _forecast(tested)
        signal = tested.wish if forecast is None else forecast
        columns.append((signal[usual], moves(market, span)[usual], tested.run.time[usual]))
    signal, move, time = map(np.concatenate, zip(*columns, strict=True))
    scale = float(np.sqrt((signal @ signal) * (move @ move)))
    if not scale:
        return None
    by_time = np.bincount(np.unique(time, return_inverse=True)[1], signal * move)
    value, margin = float(signal @ move) / scale, 1.96 * float(np.linalg.norm(by_time)) / scale
    return Correlation(value, max(value - margin, -1), min(value + margin, 1))


def _round_trip(parts: Sequence[Part], *, was_traded: bool, is_basket: bool) -> RoundTrip | None:
    """Return the average round trip of the positions held, or else of following the forecast's sign."""
    totals = np.zeros(4)
    for market, span, tested in parts:
        forecast, costs = _forecast(tested), exact_costs(market, span)
        position = tested.run.lots if was_traded or forecast is None else np.sign(forecast)
        unit = market.bars.close[span.start - 1 : span.stop - 1] / 10_000 if is_basket else market.symbol.point
        if is_basket and position.any():  # So that each symbol's trips count alike.
            position = position / np.abs(position[position != 0]).mean()
        points = units(market, span) / unit
        closing = abs(position[-1]) * (costs.selling if position[-1] > 0 else costs.buying)[-1] * points[-1]
        amounts: list[Any] = [
            np.abs(np.diff(position, prepend=0, append=0)).sum() / 2,
            np.nan if forecast is None else position * forecast @ points,
            position * moves(market, span) @ points,
            costs.of(np.r_[0, position[:-1]], position, slice(None)) @ points + closing,
        ]
        totals += amounts
    if not totals[0]:
        return None
    expected, gained, paid = (totals[1:] / totals[0]).tolist()
    return RoundTrip(
        None if np.isnan(expected) else expected, gained, paid, was_traded, "basis points" if is_basket else "points"
    )


def _followed_inputs(interface: Interface, market: Market, span: range, wish: Floats) -> tuple[Influence, ...]:
    """Return the inputs that the wished position moves with most, each at the lag where it does so."""
    settings, rows = interface.settings, np.arange(0, len(span), -(-len(span) // _SAMPLED_BARS))
    inputs = interface.scaled_features(market, span).inputs(span.start + rows).astype(np.float64)
    inputs, wished = inputs - inputs.mean(axis=0), wish[rows] - wish[rows].mean()
    correlations = wished @ inputs / (np.linalg.norm(inputs, axis=0) * np.linalg.norm(wished) + 1e-9)
    names = [*settings.feature_names * settings.window_bars, *_TIME_NAMES[settings.time_inputs]]
    least, found = max(_NOTABLE_CORRELATION, _DETECTED_Z / len(rows) ** 0.5), dict[str, Influence]()
    for column in np.argsort(-np.abs(correlations)).tolist():
        lag = column // len(settings.feature_names) if column < len(names) - TIME_SIZE else 0
        if abs(correlations[column]) >= least and len(found) < _SHOWN:
            name = f"{names[column]}, {lag + 1} bars back" if lag else names[column]
            found.setdefault(names[column], Influence(name, float(correlations[column])))
    return tuple(found.values())


def _absence(interface: Interface, parts: Sequence[Part], influences: tuple[Influence, ...]) -> Absence:
    (market, span, tested), rules = parts[0], interface.rules
    run, wish = tested.run, np.concatenate([own.wish for _, _, own in parts])
    wanted = np.abs(wish) >= max(rules.dead_zone, 1e-3)
    if run.halted_time:
        return "halted"
    if run.refused_orders:
        return "refused"
    if wanted.mean() > 1 - _MOSTLY_FLAT:
        return "side" if np.mean(np.sign(wish[wanted]) == rules.barred_side) > 0.5 else "smallest lot"
    if not interface.forecaster:
        return "no wish"
    if not influences:
        return "no signal"
    if all(one.has_faded for one in influences):
        return "faded"
    steps = 100 * run.deals.deposit * sizing(market, rules, shares_risk=True)[span.start : span.stop, LARGEST_VOLUME]
    is_too_small = rules.risk_pct and np.median(steps) * market.symbol.lot_step < market.symbol.min_lots
    return "smallest lot" if is_too_small else "below costs"
