"""A fitted forecast of the coming bars' moves, in units of a bar's volatility."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tradesim.base.arrays import Flags, Floats, Ints, Singles
from tradesim.evidence.finding import Influence
from tradesim.features.indicators import fading_mean
from tradesim.features.windows import TIME_SIZE, Features
from tradesim.training.forecast.prospects import Costs
from tradesim.training.forecast.selection import Effect, Selection
from tradesim.training.forecast.terms import Gates, make_gates

HORIZON_BARS = (1, 4, 16)
"""The next bar's move is forecast, and then the fading mean of the moves over more bars."""
OUTLOOK_SIZE = len(HORIZON_BARS) + len(Costs._fields)
_OUTLOOK_LIMIT = 4.0
_DRIFT_SHARE, _NEWEST_SHARE, _OLDER_SHARE = 0.25, 0.6, 0.15
_CHUNK_ROWS, _FEWEST_ROWS = 2_048, 64
_MOST_OLDER_INPUTS = 240


@dataclass(frozen=True, eq=False)
class Forecaster:
    columns: Ints
    """Its inputs, among the numbers of a scaled window and its time."""
    directions: Singles
    thresholds: Singles
    weights: Singles
    """(inputs, horizons * steps)."""
    biases: Singles
    full_edge: Singles
    """One number: the forecast that is worth the largest position."""
    described: NDArray[np.uint8]
    """Its ``terms`` as JSON, since only arrays are stored."""

    @property
    def terms(self) -> list[Influence]:
        """Return what it rests on, the strongest first."""
        return [Influence(*row) for row in json.loads(self.described.tobytes())]

    def __call__(self, observed: Any) -> Any:
        """Return a forecast for each row and horizon. These lines serve arrays and, for exporting, tensors."""
        inputs = observed[:, self.columns]
        steps = inputs @ self.directions > self.thresholds
        by_step = (inputs @ self.weights + self.biases).reshape(-1, len(HORIZON_BARS), len(self.thresholds))
        return (by_step * steps[:, None]).sum(-1)

    def over(self, features: Features, bars: range) -> Singles:
        """Return the forecasts made just before each of ``bars`` opens."""
        # A few rows would be multiplied by another routine, and round otherwise than in a backtest.
        chunks = (np.resize(chunk, max(len(chunk), _FEWEST_ROWS)) for chunk in _chunks(bars))
        return np.concatenate([self(features.inputs(chunk)) for chunk in chunks])[: len(bars)]


def outlook(amounts: Any, full_edge: float) -> Any:
    """Return forecasts and costs as a policy sees them: in units of the full edge, with the large ones eased in."""
    return amounts / (full_edge + abs(amounts) / _OUTLOOK_LIMIT)


def from_outlook(seen: Any) -> Any:
    """Return the forecasts and costs behind an outlook, in units of the full edge."""
    return seen / (1.000001 - abs(seen) / _OUTLOOK_LIMIT)


class Lesson(NamedTuple):
    """One symbol's bars to learn from."""

    features: Features
    """Scaled."""
    bars: range
    time: Ints
    moves: Floats
    usual: Flags
    """The bars whose moves can be traded. Strengths are measured on those."""
    deal_costs: Floats
    """Of one deal on each bar, in volatilities."""


def fit_forecaster(
    lessons: Sequence[Lesson], names: Sequence[str], own_features: int, bar_seconds: int | None
) -> Forecaster:
    """Fit one forecast to all the symbols' moves. The last ``own_features`` of the features are the user's.

    ``bar_seconds`` is None if the time's waves do not tell the hour and the weekday.
    """
    features, times = lessons[0].features, np.concatenate([one.time for one in lessons])
    by_time = np.argsort(times, stable=True)
    moves, usual, costs = (np.concatenate(each)[by_time] for each in zip(*(one[3:] for one in lessons), strict=True))
    width = len(names)
    # Of older bars, only what a bar does not carry forward by itself: its move, and whatever the user brought.
    older = [
        (lag, column) for lag in range(1, features.window_bars) for column in (0, *range(width)[width - own_features :])
    ]
    older = older[:_MOST_OLDER_INPUTS]
    time = features.window_bars * width + np.arange(TIME_SIZE)
    columns = np.array([*range(width), *(lag * width + column for lag, column in older), *time])
    inputs = np.concatenate([one.features.inputs(chunk)[:, columns] for one in lessons for chunk in _chunks(one.bars)])[
        by_time
    ]

    gates = make_gates(inputs, names, bar_seconds or 0, has_clock=bar_seconds is not None)
    steps = np.concatenate([inputs[rows] @ gates.directions > gates.thresholds for rows in _chunks(range(len(moves)))])
    signals = np.hstack([np.ones((len(moves), 1), np.float32), inputs[:, :-TIME_SIZE]])
    priors = np.r_[_DRIFT_SHARE, [_NEWEST_SHARE / width] * width, [_OLDER_SHARE / max(len(older), 1)] * len(older)]
    selection = Selection(signals, steps, moves, times[by_time], gates, priors)
    effects = selection.effects()

    present = np.array([effect.weights[-1] for effect in effects])
    parts = np.stack([selection.fitted(np.broadcast_to(now, effects[0].weights.shape)) for now in present], axis=1)
    by_symbol = np.argsort(by_time)
    kept = _paying_shares(parts[by_symbol], costs[by_symbol]) if len(lessons) > 1 else np.ones(len(effects))
    present, found, parts = present * kept[:, None, None], parts, parts * kept
    weights = np.hstack(
        [_looking_ahead(present, parts[by_symbol], steps[by_symbol], gates, horizon) for horizon in HORIZON_BARS]
    )
    with_time = np.vstack([weights[1:], np.zeros((TIME_SIZE, weights.shape[1]))], dtype=np.float32)
    signal_names = ["", *names, *(f"{names[column]}, {lag + 1} bars back" for lag, column in older)]
    terms = [_term(effect, part, usual, signal_names, gates) for effect, part in zip(effects, found.T, strict=True)]
    terms = [
        term
        if share or term.has_faded
        else replace(term, name=f"{term.name}, left out as too quick to pay its costs", correlation=0.0)
        for term, share in zip(terms, kept, strict=True)
    ]
    rows = [astuple(term) for term in sorted(terms, key=lambda term: -term.correlation)]
    described = np.frombuffer(json.dumps(rows).encode(), np.uint8)
    full_edge = np.array([_full_edge(float(np.mean(usual * parts.sum(axis=1) ** 2) ** 0.5))], np.float32)
    biases = weights[0].astype(np.float32)
    return Forecaster(columns, gates.directions, gates.thresholds, with_time, biases, full_edge, described)


def _paying_shares(parts: Floats, costs: Floats) -> Floats:
    """Return the share of each effect to keep: none if following it would cost more than it gains.

    A basket has bars enough to prove quick effects that nobody can trade, and those would only stir the positions.
    """
    paid, gained = costs[1:] @ np.abs(np.diff(parts, axis=0)), np.sum(parts**2, axis=0)
    shares: Floats = (3 * (1 - paid / (gained + 1e-30))).clip(0, 1)
    return shares


def _full_edge(usual_forecast: float) -> float:
    """Return the forecast that is worth the largest position.

    Size in proportion to the forecast gives the best Sharpe ratio, so a usual forecast takes about two thirds of the
    risk. One that is barely there takes less, and a strong one is worth all of it more often.
    """
    return max(min(max(1.5 * usual_forecast, 0.03), 0.08), 0.4 * usual_forecast)


def _looking_ahead(present: Floats, parts: Floats, steps: Any, gates: Gates, horizon: int) -> Floats:
    """Return the weights that foretell the forecast's own fading mean, from how long each effect lasts and the clock.

    Forecasts have none of the moves' noise, so this needs no further evidence.
    """
    if horizon == 1:
        total: Floats = present.sum(axis=0)
        return total
    clock = np.flatnonzero(gates.directions[-TIME_SIZE:].any(axis=0))
    known = np.hstack([parts, steps[:, clock]])
    coming = fading_mean(parts.sum(axis=1)[::-1], horizon)[::-1]
    products = known.T @ known
    factors = np.linalg.solve(products + np.diag(1e-3 * products.diagonal() + 1e-9), known.T @ coming)
    weights: Floats = np.tensordot(factors[: len(present)], present, 1)
    weights[0, clock] += factors[len(present) :]
    return weights


def _term(effect: Effect, part: Floats, usual: Flags, signal_names: Sequence[str], gates: Gates) -> Influence:
    signal, words = (
        signal_names[effect.signal],
        ("following", "a rise") if effect.z_score > 0 else ("going against", "a fall"),
    )
    name = f"{words[0]} {signal}" if signal else words[1]
    name = f"{name} {gates.names[effect.gate]}".strip()
    strength, whole = (float(np.mean(counted * part**2) ** 0.5) for counted in (usual, 1))
    if strength**2 < 0.6 * whole**2:
        name += ", largely while the spread is wide"
    return Influence(name, strength, effect.chance, has_faded=effect.chance_alive < effect.chance / 2)


def _chunks(bars: range) -> list[Ints]:
    return np.array_split(np.arange(bars.start, bars.stop), -(-len(bars) // _CHUNK_ROWS))
