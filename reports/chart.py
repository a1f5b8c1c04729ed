"""A curve of money or prices drawn in characters."""

import numpy as np
import plotext

from tradesim.base.arrays import Floats, Ints
from tradesim.data.bars import DAY, format_time
from tradesim.reports.wording import number

HEIGHT, NARROWEST = 9, 40
COLUMNS_PER_DATE = 26
ASCII_FRAME = str.maketrans("─│┌┐└┘├┤┬┴┼", "-|+++++++++")


def draw_curve(time: Ints, money: Floats, width: int, ascii_only: bool, decimals: int | None = None) -> list[str]:
    """Return the chart's lines, without colour. Points are evenly spaced, so weekends leave no gaps.

    The axis has ``decimals`` places; by default cents, unless the curve spans 100 or more.
    """
    if width < NARROWEST or not np.ptp(money):
        return []
    shown = extremes(money, slices=2 * width)
    low, high = float(money.min()), float(money.max())
    if decimals is None:
        decimals = 0 if high - low >= 100 else 2
    levels = np.linspace(low, high, 3).tolist()
    dated = np.unique(np.linspace(0, len(money) - 1, max(2, width // COLUMNS_PER_DATE + 1)).astype(int)).tolist()
    stamp_length = len("2023-06-01" if time[-1] - time[0] > 5 * DAY else "2023-06-01 14:00")

    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(width, HEIGHT)
    figure.draw(figure.signal(shown.tolist(), money[shown].tolist(), marker="*" if ascii_only else "hd").lines())
    figure.ruler("x").ticks(dated, [format_time(time[index])[:stamp_length] for index in dated])
    figure.ruler("y").ticks(levels, [number(level, decimals) for level in levels])
    drawn: str = figure.build().string(colorless=True)
    figure.clear()
    return [line.rstrip() for line in (drawn.translate(ASCII_FRAME) if ascii_only else drawn).splitlines()]


def extremes(values: Floats, slices: int) -> Ints:
    """Return the ends, and the lowest and highest point of each slice: thinning by stride would hide a sharp fall."""
    kept = {0, len(values) - 1}
    for rows in np.array_split(np.arange(len(values)), min(slices, len(values))):
        kept |= {int(rows[values[rows].argmin()]), int(rows[values[rows].argmax()])}
    return np.array(sorted(kept), dtype=np.int64)
