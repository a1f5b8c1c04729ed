"""Noticing that a policy is shown something other than what it was trained on."""

import numpy as np

from tradesim.arrays import Singles
from tradesim.market.features import FEATURE_SETS, first_tradable_bar
from tradesim.market.market import Market
from tradesim.training.interface import Interface
from tradesim.training.scaling import INPUT_LIMIT
from tradesim.training.settings import TrainingSettings

_REMARKABLE_SHARE = 0.05


def extra_rows(settings: TrainingSettings, market: Market, span: range) -> Singles | None:
    """The user's own features on the bars of ``span``, if there are any."""
    count = len(settings.extra_features)
    return settings.market_features(market, span).values[-len(span) :, -count:] if count else None


def changed_features(settings: TrainingSettings, market: Market, span: range, stored: Singles) -> list[str]:
    """Those whose ``extra_rows`` are no longer as stored."""
    # A file that was cut just before the span cannot fill the first window.
    skipped = max(first_tradable_bar(settings.window_bars) - span.start, 0)
    now = extra_rows(settings, market, span[skipped:])
    if now is None:
        return []
    pairs = zip(settings.extra_features, now.T, stored[skipped:].T, strict=True)
    return [str(feature) for feature, new, old in pairs if not _alike(new, old)]


def _alike(new: Singles, old: Singles) -> bool:
    """But for another processor's rounding."""
    return np.allclose(new, old, rtol=1e-5, atol=1e-6 * np.abs(np.nan_to_num(old)).mean(), equal_nan=True)


def feature_notes(interface: Interface, market: Market, span: range) -> list[str]:
    """What a reader of a test on ``span`` should know about its features."""
    settings, notes = interface.settings, []
    needed = FEATURE_SETS[settings.features].history_bars + settings.window_bars
    if span.start < needed and settings.features != "article":
        notes.append(
            f"The {settings.features} features look back {needed} bars, and only {span.start} come before the test. "
            "With more history, its first decisions could differ."
        )
    if not settings.extra_features:
        return notes
    values = settings.market_features(market, span).values[-len(span) :]
    scaled, first = interface.scaler.features(values), values.shape[1] - len(settings.extra_features)
    for column, feature in enumerate(settings.extra_features, first):
        if np.isinf(interface.scaler.feature_spread[column]):
            notes.append(f"The feature {feature} never varied in training, so it is ignored.")
        elif (share := np.isnan(values[:, column]).mean()) > _REMARKABLE_SHARE:
            notes.append(f"The feature {feature} has no value on {share:.0%} of the bars, which got its training mean.")
        elif (share := (np.abs(scaled[:, column]) >= INPUT_LIMIT).mean()) > _REMARKABLE_SHARE:
            notes.append(f"The feature {feature} is far outside its training range on {share:.0%} of the bars.")
    return notes
