"""Fingerprints that tie passes and models to the bars and the costs that made them."""

import hashlib
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from tradesim.features.windows import first_tradable_bar
from tradesim.market.market import Market

_BAR_FIELDS = ("time", "open", "high", "low", "close")
_COST_FIELDS = ("open_spread", "spread", "close_spread", "rate", "swap_nights", "fine_count")
_FILE_NAMES_IN_COSTS = ("conversion", "detail")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def comparable_costs(market: Market) -> dict[str, object]:
    """Return the costs, less the names of files, which may change while their bars do not."""
    return {name: value for name, value in market.costs().items() if name not in _FILE_NAMES_IN_COSTS}


def cost_changes(stored: Mapping[str, object], market: Market) -> list[str]:
    """Return each stored cost that the market has otherwise, in words."""
    unlisted = {"commission_pct": 0}
    stored, now = {**unlisted, **stored}, unlisted | comparable_costs(market)
    return [f"{name} {value}, now {now.get(name)}" for name, value in stored.items() if now.get(name) != value]


def bar_marks(market: Market, span: range) -> NDArray[np.uint64]:
    """Return a fingerprint of each bar, so that any part of a pass can be checked later."""
    tape = market.tape[span.start : span.stop]
    return _mixed(*(tape[name] for name in _BAR_FIELDS), market.bars.volume[span.start : span.stop].round(8))


def cost_marks(market: Market, span: range) -> NDArray[np.uint64]:
    tape = market.tape[span.start : span.stop]
    return _mixed(*(tape[name] for name in _COST_FIELDS))


def costs_digest(market: Market, span: range) -> str:
    return hashlib.sha256(b"".join(cost_marks(*part).tobytes() for part in market.parts(span))).hexdigest()[:32]


def warm_up_digest(market: Market, span: range, window_bars: int) -> str | None:
    """Return a fingerprint of the warm-up, or None if the bars start too late to have it all."""
    start = span.start - first_tradable_bar(window_bars)
    return None if start < 0 else market.bars.digest(range(start, span.start), extra=False)


def _mixed(*columns: NDArray[np.generic]) -> NDArray[np.uint64]:
    mark = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mark = (mark ^ (mark >> np.uint64(29)) ^ np.ascontiguousarray(column).view(np.uint64)) * _MIXER
    return mark
