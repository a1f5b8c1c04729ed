"""The digits of the quotes, and the recorded spread as a price.

MetaTrader records a spread in points, and a file does not say how large a point is. Too many digits would make the
spread ten times too small, so the digits come from the grid that the prices lie on, not from how they are written.
"""

import numpy as np

from tradesim.base.arrays import Floats, Ints
from tradesim.data.bars import format_date
from tradesim.data.reading.layout import Layout
from tradesim.data.reading.rows import Rows
from tradesim.data.reading.symbols import pair_digits

_MOST_DIGITS = 10
_NO_GRID = -1
_BLOCK_BARS, _SAMPLED_BARS = 1_024, 24
_WIDE = 0.0005
"""A usual spread of this part of the price is wider than brokers quote on a liquid symbol."""


def read_spread(rows: Rows, layout: Layout, symbol: str | None) -> tuple[Floats | None, int | None]:
    """Return the spread of each bar, if the file records one, and the digits of the quotes, if they lie on a grid."""
    for end in ("open", "close"):
        if f"ask_{end}" in rows.values:
            rows.drop_bad(
                rows.values[f"ask_{end}"] < 0.999 * rows.values[end], lambda _: "the ask is far below the bid"
            )
    by_block = _grid_digits(rows)
    digits = int(by_block.max()) if 2 * np.count_nonzero(by_block == _NO_GRID) <= len(by_block) else None
    asks = [rows.values[f"ask_{end}"] - rows.values[end] for end in ("open", "close") if f"ask_{end}" in rows.values]
    if asks:
        return np.max(asks, axis=0).clip(0).round(_MOST_DIGITS), digits
    if "spread" not in rows.values:
        # The lowest prices need the most digits, as where a history was adjusted for splits.
        lowest = _places(rows, np.clip([rows.values["low"].argmin() - _SAMPLED_BARS // 2], 0, None))[0]
        return None, None if digits is None or lowest == _NO_GRID else max(digits, int(lowest))
    recorded = rows.values["spread"]
    if "pip" in layout.titles["spread"].lower() and digits is not None:
        return recorded / 10 ** (digits - (digits in (3, 5))), digits
    head = recorded[(recorded > 0).argmax() :][:10_000]
    usual = float(np.median(head[head > 0])) if head.any() else 0.0
    price = float(rows.values["close"][0])
    if (recorded != np.rint(recorded)).any():
        if usual < 4 * _WIDE * price:
            return recorded, digits
        rows.repairs.append("left out the spread column: it is neither whole points nor a price difference")
        return None, digits

    customary = pair_digits(symbol)
    if customary is not None and (digits is None or digits > customary):
        return recorded / 10**customary, digits  # Mid or averaged prices, whose last digit is no broker's.
    if digits is None:
        rows.repairs.append("left out the spread column: the prices lie on no grid, so a point has no known size")
        return None, None
    stated = customary or _exported_digits(layout, price)
    if stated is not None and stated > digits and (usual / 10**digits > _WIDE * price or not usual):
        # Round prices, or a tick of several points.
        return recorded / 10**stated, stated
    so_far = np.maximum.accumulate(np.where(by_block == _NO_GRID, digits, by_block))
    if so_far[0] == digits or layout.written_decimals == digits:
        return recorded / 10**digits, digits
    # The broker added a digit at some time, or the first prices happen to be round. Take the dearer reading.
    digits_of_bar = np.repeat(so_far, _BLOCK_BARS)[: len(rows)]
    changed = format_date(rows.time[np.argmax(digits_of_bar == digits)])
    rows.repairs.append(f"took the spreads before {changed} in the larger points of the {so_far[0]}-digit prices there")
    return recorded / 10.0**digits_of_bar, digits


def _grid_digits(rows: Rows) -> Ints:
    """Return, for each block of bars, the fewest decimal places that hold nearly all of its first prices."""
    digits = _places(rows, np.arange(0, len(rows), _BLOCK_BARS))
    if len(digits) > 1 and 0 < len(rows) % _BLOCK_BARS < _SAMPLED_BARS:
        digits[-1] = digits[-2]
    return digits


def _places(rows: Rows, firsts: Ints) -> Ints:
    sampled = firsts[:, None] + np.arange(_SAMPLED_BARS) % (len(rows) - firsts[:, None])
    prices = np.concatenate([price[sampled] for price in rows.prices()], axis=1)
    digits = np.full(len(firsts), _NO_GRID)
    for places in range(_MOST_DIGITS + 1):
        points = prices * 10.0**places
        on_grid = (abs(points - np.rint(points)) < 1e-4) & (points > 0.5) & (points < 1e11)
        # A stray price with one more digit must not shrink the point.
        digits[(digits == _NO_GRID) & (on_grid.mean(axis=1) >= 0.8)] = places
        if (digits != _NO_GRID).all():
            break
    return digits


def _exported_digits(layout: Layout, price: float) -> int | None:
    """Return the digits of MetaTrader's own export, which writes exactly the symbol's."""
    written = layout.written_decimals
    if written is None or layout.titles.get("tick_volume", "").strip("<>").upper() != "TICKVOL":
        return None
    # No broker quotes eight figures: those zeros are padding.
    return written if written <= _MOST_DIGITS and price * 10**written < 1e7 else None
