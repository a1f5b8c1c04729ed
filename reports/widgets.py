"""Curves, as a report's charts."""

import html
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tradesim.base.arrays import Floats, Ints
from tradesim.base.text import printable
from tradesim.evidence.record import Band
from tradesim.reports.chart import draw_curve, extremes
from tradesim.reports.document import Key, Widget

MOST_POINTS = 200_000
"""Of one curve in a page. A longer one keeps the highest and lowest point of each stretch."""
PALETTE = ("blue", "orange", "violet", "teal", "pink", "grey")
_OUTLINE_SLICES = 300


Marks = Sequence[tuple[int, str]]
"""Times at which a chart draws a line, each with its name."""


class Curve(NamedTuple):
    name: str
    x: Ints
    y: Floats
    colour: str = "blue"
    style: str = "line"
    """``line``, ``thin``, ``steps``, ``area``, ``dots``, ``star``, or ``fall`` for a percentage in a panel below."""
    decimals: int = 2


def drawdown_curve(time: Ints, money: Floats) -> Curve:
    """Return the falls from each peak. ``money`` starts with the deposit."""
    return Curve("Drawdown %", time, 100 * (money / np.maximum.accumulate(money) - 1), "red", "fall")


def curves_widget(
    curves: Sequence[Curve],
    *,
    band: Band | None = None,
    x_title: str | None = None,
    marks: Marks = (),
    main: Curve | None = None,
) -> Widget:
    """Chart money against time, or against a count if that has an ``x_title``. A terminal draws only ``main``."""
    legend = list(dict.fromkeys(Key(one.name, one.colour, one.style) for one in curves))
    if band:
        legend.append(Key("Random traders: median, middle 50% and 90%", "grey", "fall"))
    return Widget(
        "curves",
        lambda: {"curves": [*map(_values, curves)], "band": band and vars(band), "xTitle": x_title, "marks": marks},
        legend,
        main and partial(draw_curve, main.x, main.y),
    )


def as_label(text: str) -> str:
    """Return a user's text for a chart. Plotly would read tags and links in it."""
    return html.escape(printable(text), quote=False)


def _values(curve: Curve) -> dict[str, object]:
    kept = extremes(curve.y, MOST_POINTS // 8) if len(curve.y) > MOST_POINTS else slice(None)
    return {
        "name": as_label(curve.name),
        "steps": np.diff(curve.x[kept], prepend=0).tolist(),  # They repeat, and so pack well.
        "y": curve.y[kept].round(curve.decimals).tolist(),
        "colour": curve.colour,
        "style": curve.style,
    }


def outline(money: Floats) -> dict[str, object]:
    """Return a curve as the points of a drawing 1,000 wide and 100 high, with the height at which it starts."""
    kept = extremes(money, _OUTLINE_SLICES)
    x, y = 1_000 * kept / max(len(money) - 1, 1), 100 * (money.max() - money[kept]) / (np.ptp(money) or 1)
    points = " ".join(f"{across:.1f},{down:.1f}" for across, down in zip(x, y, strict=True))
    return {"points": points, "start": f"{y[0]:.1f}", "low": f"{money.min():,.2f}", "high": f"{money.max():,.2f}"}
