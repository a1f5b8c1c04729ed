"""Noticing that a user's own features have changed since a model was trained on them."""

import numpy as np

from tradesim.base.arrays import Singles
from tradesim.features.windows import first_tradable_bar
from tradesim.market.market import Market
from tradesim.training.settings import TrainingSettings


def extra_rows(settings: TrainingSettings, market: Market, span: range) -> Singles | None:
    """Return the user's own features on the bars of ``span``, if there are any. A basket's are not kept."""
    count = 0 if market.is_basket else len(settings.extra_features)
    return settings.market_features(market, span).values[-len(span) :, -count:] if count else None


def changed_features(settings: TrainingSettings, market: Market, span: range, stored: Singles) -> list[str]:
    """Return those whose ``extra_rows`` are no longer as stored."""
    # A file that was cut just before the span cannot fill the first window.
    skipped = max(first_tradable_bar(settings.window_bars) - span.start, 0)
    now = extra_rows(settings, market, span[skipped:])
    if now is None:
        return []
    pairs = zip(settings.extra_features, now.T, stored[skipped:].T, strict=True)
    return [str(feature) for feature, new, old in pairs if not _alike(new, old)]


def _alike(new: Singles, old: Singles) -> bool:
    """Tell whether values are the same, but for another processor's rounding."""
    return np.allclose(new, old, rtol=1e-5, atol=1e-6 * np.abs(np.nan_to_num(old)).mean(), equal_nan=True)
