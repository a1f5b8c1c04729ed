"""Users' own features: columns of their bar file, and functions of the bars."""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from tradesim.base.arrays import Floats
from tradesim.base.errors import TradesimError
from tradesim.base.own_code import Code
from tradesim.base.plugins import blamed_on
from tradesim.data.bars import Bars, format_time
from tradesim.features.look_ahead import check_plausible, check_unchanged_by_later_bars

ExtraFeature = str | Code
"""A column's name, or a function."""

_LARGEST = 1e30
_passed: WeakKeyDictionary[Bars, set[tuple[object, range]]] = WeakKeyDictionary()


def extra_values(feature: ExtraFeature, bars: Bars, count: int) -> Floats:
    """Return its value at the close of each of the first ``count`` bars, NaN where unknown.

    It is shown no later bar.
    """
    values = _column(feature, bars)[:count] if isinstance(feature, str) else _computed(feature, bars, count)
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def check_extra_feature(feature: ExtraFeature, bars: Bars, span: range) -> None:
    """Refuse a feature that reads the future on these bars, or has nothing to say about them."""
    passed, key = _passed.setdefault(bars, set()), (feature if isinstance(feature, str) else feature.load(), span)
    if key in passed:
        return
    values = extra_values(feature, bars, span.stop)
    if isinstance(feature, Code):
        check_unchanged_by_later_bars(f"The feature {feature}", partial(extra_values, feature, bars), values, bars)
    if np.isnan(values[span.start - 1 :]).all():
        raise TradesimError(
            f"The feature {feature} has no value from {format_time(bars.time[span.start])} to "
            f"{format_time(bars.time[span.stop - 1])}."
        )
    check_plausible(f"The feature {feature}", values, bars, span)
    passed.add(key)


def _column(name: str, bars: Bars) -> Floats:
    if name not in bars.extra:
        raise TradesimError(
            f"The feature {name!r} is not among the columns read from {bars.source}. Pass --column {name} to read it. "
            "A function is named as FILE.py:function."
        )
    return bars.extra[name]


def _computed(feature: Code, bars: Bars, count: int) -> Floats:
    import pandas as pd

    function = feature.load()
    columns = {name: getattr(bars, name) for name in ("open", "high", "low", "close", "volume")} | dict(bars.extra)
    times = pd.DatetimeIndex(bars.time[:count].astype("datetime64[s]"), name="time")
    frame = pd.DataFrame({name: column[:count].copy() for name, column in columns.items()}, times)
    with blamed_on(f"The feature {feature}"), np.errstate(all="ignore"):
        try:
            given = function(frame)
        except KeyError as error:
            hint = "Other columns of the file are read with --column NAME"
            raise KeyError(f"{error}: the bars have {', '.join(columns)}. {hint}").with_traceback(
                error.__traceback__
            ) from None
        if isinstance(given, pd.Series) and isinstance(given.index, pd.DatetimeIndex) and not given.index.equals(times):
            raise TradesimError("it must keep the index of the bars, with NaN where it has no value.")
        values = given.to_numpy(np.float64, na_value=np.nan) if isinstance(given, pd.Series) else np.asarray(given)
        if values.shape != (count,):
            found = f"values shaped {values.shape}" if values.shape else repr(given)
            raise TradesimError(f"it must return one number for each of the {count:,} bars, not {found}.")
        return values.astype(np.float64)
