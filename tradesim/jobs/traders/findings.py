"""Working out what an agent learned, from its test."""

import numpy as np

from tradesim.account.actions import LARGEST_VOLUME
from tradesim.account.sizing import sizing
from tradesim.base.arrays import Floats
from tradesim.evidence.finding import Absence, Correlation, Finding, Influence, RoundTrip
from tradesim.features.volatility import volatility
from tradesim.features.windows import TIME_SIZE
from tradesim.market.market import Market
from tradesim.training.forecast.prospects import exact_costs, moves, units, usual_spread_bars
from tradesim.training.interface import Interface, Tested

_DETECTED_Z = 4.0
"""A plain term gets an even chance of being real at about this many standard errors, since so many are tried."""
_LIKELY, _MOSTLY_FLAT = 0.5, 0.95
_SHOWN, _NOTABLE_CORRELATION, _SAMPLED_BARS = 4, 0.2, 4_000
_TIME_NAMES = {
    "pairs": ("the hour",) * 2 + ("the weekday",) * 2,
    "article": ("the date",) * 2 + ("the weekday", "the hour"),
}


def finding(interface: Interface, market: Market, span: range, tested: Tested, training_bars: int) -> Finding:
    """Return what the policy that played ``tested`` had learned from its ``training_bars``."""
    lots, wish = tested.run.lots, tested.wish
    forecast = None if tested.forecasts is None else tested.forecasts[:-1, 0].astype(np.float64)
    if interface.forecaster:
        influences = tuple(term for term in interface.forecaster.terms if (term.chance or 0) >= _LIKELY)[:_SHOWN]
    else:
        influences = _followed_inputs(interface, market, span, wish)
    is_absent = np.mean(lots == 0) >= _MOSTLY_FLAT and len(tested.run.deals) < (1 - _MOSTLY_FLAT) * len(span)
    if not lots.any() and forecast is not None and any(not one.has_faded for one in influences):
        round_trip = _round_trip(market, span, np.sign(forecast), forecast, was_traded=False)
    else:
        round_trip = _round_trip(market, span, lots, forecast, was_traded=True)
    usual = usual_spread_bars(market, span)
    smallest = min(_DETECTED_Z / max(training_bars, 1) ** 0.5, 1)
    return Finding(
        has_forecast=forecast is not None,
        correlation=_correlation((wish if forecast is None else forecast)[usual], moves(market, span)[usual]),
        round_trip=round_trip,
        influences=influences,
        long_pct=100 * float(np.mean(lots > 0)),
        short_pct=100 * float(np.mean(lots < 0)),
        flat_pct=100 * float(np.mean(lots == 0)),
        absence=_absence(interface, market, span, tested, influences) if is_absent else None,
        training_bars=training_bars,
        smallest_correlation=smallest,
        smallest_sharpe=smallest * float(volatility(market.bars).bars_a_year[span.stop - 1]) ** 0.5,
    )


def _correlation(signal: Floats, move: Floats) -> Correlation | None:
    """Return it about zero, so that a steady drift counts. Its error allows for changing volatility."""
    scale = float(np.sqrt((signal @ signal) * (move @ move)))
    if not scale:
        return None
    value, margin = float(signal @ move) / scale, 1.96 * float(np.linalg.norm(signal * move)) / scale
    return Correlation(value, max(value - margin, -1), min(value + margin, 1))


def _round_trip(
    market: Market, span: range, position: Floats, forecast: Floats | None, *, was_traded: bool
) -> RoundTrip | None:
    """Return the average round trip of holding ``position`` through each bar."""
    trips = float(np.abs(np.diff(position, prepend=0, append=0)).sum()) / 2
    if not trips:
        return None
    points, costs = units(market, span) / market.symbol.point / trips, exact_costs(market, span)
    closing = abs(position[-1]) * (costs.selling if position[-1] > 0 else costs.buying)[-1] * points[-1]
    paid = float(costs.of(np.r_[0, position[:-1]], position, slice(None)) @ points + closing)
    expected = None if forecast is None else float(position * forecast @ points)
    return RoundTrip(expected, float(position * moves(market, span) @ points), paid, was_traded)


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


def _absence(
    interface: Interface, market: Market, span: range, tested: Tested, influences: tuple[Influence, ...]
) -> Absence:
    rules, run, wish = interface.rules, tested.run, tested.wish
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
    steps = 100 * run.deals.deposit * sizing(market, rules)[span.start : span.stop, LARGEST_VOLUME]
    is_too_small = rules.risk_pct and np.median(steps) * market.symbol.lot_step < market.symbol.min_lots
    return "smallest lot" if is_too_small else "below costs"
