"""The terms that a forecast may be built from: each is an input, times a gate that says when it counts.

A gate is a step function of one condition: the hour, the weekday, or a feature's place in its own range.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tradesim.base.arrays import Floats, Singles
from tradesim.data.bars import DAY, HOUR
from tradesim.features.windows import TIME_SIZE

_EDGES_PCT = (5, 15, 33, 50, 67, 85, 95)
_SESSION_HOURS = (1, 2, 3, 4, 5, 6, 8, 10, 12)
_WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")
"""In the order of the week's wave, which starts on the first day of 1970."""
_ALWAYS_SHARE, _HOUR_SHARE, _WEEKDAY_SHARE, _FEATURE_SHARE = 0.5, 0.17, 0.03, 0.3
"""How the belief in an effect is shared out before any bar is seen. Simple effects need the least evidence."""

Gate = tuple[str, NDArray[np.floating[Any]]]
"""Its description, and its value in each cell of its condition."""


class Condition(NamedTuple):
    """A way to sort the bars into cells, by steps that are each on or off."""

    directions: Floats
    """(inputs, steps). A step is on where the inputs, times its direction, exceed its threshold."""
    thresholds: Floats
    steps_of_cells: Floats
    """(steps + 1, cells): each cell as a sum of the steps, with the step that is always on first."""
    gates: list[Gate]
    share: float


class Gates(NamedTuple):
    """The gates of all conditions, as sums of their steps. The first step and the first gate are always on."""

    directions: Singles
    thresholds: Singles
    sums: Floats
    """(steps, gates)."""
    squares: Floats
    """The same for the square of each gate."""
    cells: list[Floats]
    """For each condition, (steps, cells)."""
    names: list[str]
    priors: Floats


def make_gates(inputs: Singles, feature_names: Sequence[str], bar_seconds: int, has_clock: bool) -> Gates:
    """Return the gates for ``inputs``, whose first columns are the newest features and whose last are the time."""
    conditions = [_feature_condition(inputs, column, feature_names) for column in range(len(feature_names))]
    if has_clock:
        conditions += _clock_conditions(inputs.shape[1], bar_seconds)
    steps = 1 + sum(len(one.thresholds) for one in conditions)
    cells, first = [], 1
    for one in conditions:
        placed = np.zeros((steps, one.steps_of_cells.shape[1]))
        placed[0], placed[first : first + len(one.thresholds)] = one.steps_of_cells[0], one.steps_of_cells[1:]
        cells.append(placed)
        first += len(one.thresholds)
    values = [np.stack([gate for _, gate in one.gates], axis=1) for one in conditions]
    priors = np.r_[_ALWAYS_SHARE, *(np.full(len(one.gates), one.share / len(one.gates)) for one in conditions)]
    return Gates(
        directions=np.hstack([np.zeros((inputs.shape[1], 1)), *(one.directions for one in conditions)], dtype="f"),
        thresholds=np.r_[-1, *(one.thresholds for one in conditions)].astype(np.float32),
        sums=np.hstack([np.eye(steps, 1), *(cell @ gate for cell, gate in zip(cells, values, strict=True))]),
        squares=np.hstack([np.eye(steps, 1), *(cell @ gate**2 for cell, gate in zip(cells, values, strict=True))]),
        cells=cells,
        names=["", *(name for one in conditions for name, _ in one.gates)],
        priors=priors / priors.sum(),
    )


def _feature_condition(inputs: Singles, column: int, names: Sequence[str]) -> Condition:
    edges = len(_EDGES_PCT)
    directions = np.zeros((inputs.shape[1], edges))
    directions[column] = 1
    between = np.eye(edges + 1) - np.eye(edges + 1, k=-1)  # A cell is above one edge, and not above the next.
    thresholds = np.percentile(inputs[:, column], _EDGES_PCT).astype(np.float64)
    return Condition(directions, thresholds, between, list(_feature_gates(names[column])), _FEATURE_SHARE / len(names))


def _feature_gates(name: str) -> Iterator[Gate]:
    cell, middle = np.arange(len(_EDGES_PCT) + 1), len(_EDGES_PCT) // 2
    yield f"in step with {name}", (cell - cell.mean()) / 2
    for edge, pct in enumerate(_EDGES_PCT):
        above, below = 1.0 * (cell > edge), 1.0 * (cell <= edge)
        yield f"while {name} is in its top {100 - pct}%", above
        yield f"while {name} is in its bottom {pct}%", below
        if abs(edge - middle) <= 1:
            yield f"while {name} is in its top {100 - pct}%, and the reverse otherwise", above - below
        if edge < middle:
            yield f"while {name} is in its top or bottom {pct}%", below[::-1] + below
            yield f"while {name} is in its top {pct}%, and the reverse in its bottom {pct}%", below[::-1] - below


def _clock_conditions(input_count: int, bar_seconds: int) -> Iterator[Condition]:
    """Yield the hour and the weekday of the newest closed bar. Names give the hours of the bar that follows it."""
    first_wave = input_count - TIME_SIZE
    if bar_seconds < DAY:
        hour, ahead = np.arange(24), bar_seconds // HOUR
        sessions = [
            (f"from {(start + ahead) % 24:02}:00 to {(start + ahead + hours) % 24:02}:00", (hour - start) % 24 < hours)
            for hours in _SESSION_HOURS
            for start in range(24)
        ]
        waves = [
            (f"around {(peak + ahead) % 24:02}:00, and the reverse 12 hours on", np.cos((hour - peak) * np.pi / 12))
            for peak in range(12)
            for _ in range(4)  # Four times over, so that these few are not lost among the sessions.
        ]
        yield _sectors(input_count, first_wave, [(name, 1.0 * on) for name, on in sessions + waves], _HOUR_SHARE)
    word = "on" if bar_seconds < DAY else "after"
    days = [(f"{word} {name}s", 1.0 * (np.arange(7) == day)) for day, name in enumerate(_WEEKDAYS)]
    yield _sectors(input_count, first_wave + 2, days, _WEEKDAY_SHARE)


def _sectors(input_count: int, sine_column: int, gates: list[Gate], share: float) -> Condition:
    """Return equal sectors of a wave's circle, turned back a little so that no bar lies on a border."""
    count = len(gates[0][1])
    centres = (np.arange(count) + 0.495) * 2 * np.pi / count
    directions = np.zeros((input_count, count))
    directions[sine_column : sine_column + 2] = np.sin(centres), np.cos(centres)
    return Condition(directions, np.full(count, np.cos(np.pi / count)), np.eye(count + 1, count, k=-1), gates, share)
