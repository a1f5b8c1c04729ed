"""Users' own features: what an agent is shown, and what is refused."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fixtures.small import made_up
from support.learning import planted_market
from tradesim import TradesimError
from tradesim.account.lineup import Lineup
from tradesim.agents import find_agent
from tradesim.data.reading import read_bars
from tradesim.market.synthetic import plant
from tradesim.training.interface import fit_interface

SPAN = range(100, 1_900)


def chosen(*features):
    return find_agent("bac").settings("classic", {"extra_features": features})


def market_with(**columns):
    bars = plant(count=2_000).bars
    frame = pd.DataFrame({"open": bars.open, "close": bars.close}, pd.to_datetime(bars.time, unit="s"))
    return planted_market(replace(bars, extra={name: np.asarray(make(frame), float) for name, make in columns.items()}))


def shown(rule, market=None):
    def feature(bars):
        return rule(bars)

    return chosen(feature).checked_features(market or market_with(), SPAN)


def test_a_decision_sees_the_value_of_the_bar_before_it():
    def number(bars):
        return np.arange(len(bars))

    market, settings = market_with(double=lambda bars: 2 * np.arange(len(bars))), chosen(number, "double")
    window = settings.checked_features(market, SPAN).inputs(np.array([150]))[0, :-4].reshape(20, 11)
    assert window[:2, 9:].tolist() == [[149, 298], [148, 296]]
    assert settings.convolutions == ((11, 11, 8),)


def test_an_unknown_value_counts_as_the_mean():
    market = market_with(holed=lambda bars: np.resize([1, np.nan, 3, np.inf], len(bars)))
    values = fit_interface(market, SPAN, chosen("holed")).features(Lineup(market, SPAN)).values
    assert values[:4, -1].tolist() == [-1, 0, 1, 0]


def holed(bars):
    return bars.close.where(bars.index != bars.index[0] + pd.Timedelta(hours=700))


PEEKS = {
    "centred window": lambda bars: bars.close.rolling(5, center=True).mean(),
    "shift": lambda bars: bars.volume.shift(-1),
    "roll": lambda bars: np.roll(bars.volume, -1),
    "z-score of the file": lambda bars: (bars.close - bars.close.mean()) / bars.close.std(),
    "share of the highest": lambda bars: bars.volume / bars.volume.max(),
    "rank": lambda bars: bars.close.rank(),
    "back-filled warm-up": lambda bars: bars.close.rolling(10).mean().bfill(),
    "one back-filled hole": lambda bars: holed(bars).bfill(),
    "interpolated hole": lambda bars: holed(bars).interpolate(),
    "the day's high": lambda bars: bars.high.groupby(bars.index.date).transform("max"),
    "rare pivot": lambda bars: bars.high == bars.high.rolling(301, center=True).max(),
    "rare spike ahead": lambda bars: bars.volume.shift(-1) > 6_000,
}
HONEST = {
    "average": lambda bars: bars.close.ewm(span=50).mean(),
    "long warm-up": lambda bars: bars.close / bars.close.rolling(300).mean(),
    "expanding z-score": lambda bars: (bars.close - bars.close.expanding().mean()) / bars.close.expanding().std(),
    "forward fill": lambda bars: holed(bars).ffill(),
    "the day's high so far": lambda bars: bars.high.groupby(bars.index.date).cummax(),
    "the planted edge": lambda bars: bars.close - bars.open,
    "fails on few bars": lambda bars: np.r_[np.full(99, np.nan), np.convolve(bars.close, np.ones(100), "valid")],
    "writes into its bars": lambda bars: bars.pop("close") > 1.1,
}


@pytest.mark.parametrize("name", PEEKS)
def test_a_feature_that_reads_the_future_is_refused_by_name(name):
    with pytest.raises(TradesimError, match=r"test_extra_features.py:feature (reads|seems to hold) the future"):
        shown(PEEKS[name])


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_feature_passes(name):
    assert np.nanstd(shown(HONEST[name]).values[:, -1]) > 0


@pytest.mark.parametrize(
    "column",
    [
        lambda bars: bars.close.shift(-1),
        lambda bars: bars.close.shift(-1) > bars.close,
        lambda bars: bars.close - bars.close.shift(-10),
        lambda bars: bars.close.shift(-24) / bars.close,
        lambda bars: bars.close.rolling(21, center=True).mean(),
        lambda bars: bars.close.groupby(bars.index.date).transform("last"),
    ],
)
def test_a_column_that_foretells_too_well_is_refused_also_through_a_function(column):
    market = market_with(leak=column)
    with pytest.raises(TradesimError, match="feature leak seems to hold the future"):
        chosen("leak").checked_features(market, SPAN)
    with pytest.raises(TradesimError, match="seems to hold the future"):
        shown(lambda bars: bars.leak, market)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda bars: bars["vix"], r"test_extra_features.py, line \d+.*--column"),
        (lambda bars: None, "one number for each of the 1,900 bars, not None"),
        (lambda bars: bars.close.diff().dropna(), "keep the index"),
        (lambda bars: bars.close[::-1], "keep the index"),
        (lambda bars: bars[["high", "low"]], r"shaped \(1900, 2\)"),
        (lambda bars: bars.close * np.nan, "has no value from"),
        (lambda bars: np.random.default_rng().random(len(bars)), "called again"),
    ],
)
def test_a_broken_feature_is_a_clear_error(rule, message):
    with pytest.raises(TradesimError, match=message):
        shown(rule)


@pytest.mark.parametrize("form", ["frame", "csv", "commas", "parquet"])
def test_a_column_stays_with_its_bar_through_repairs(form, tmp_path):
    frame = made_up(50).assign(mood=np.r_[np.nan, np.arange(1, 50) - 2.5], words="text")
    source = messy = pd.concat([frame, frame[10:11]]).sort_index()[::-1]
    if form == "parquet":
        messy.to_parquet(source := tmp_path / "bars.parquet")
    elif form != "frame":
        messy.to_csv(source := tmp_path / "bars.csv", **({"sep": ";", "decimal": ","} if form == "commas" else {}))
    assert np.array_equal(read_bars(source, columns=["mood"]).extra["mood"], frame.mood, equal_nan=True)
    assert not read_bars(source).extra
    # Twelve whole bars of four hours, each with its last hour's value. The two hours left over belong to none.
    assert read_bars(source, columns=["mood"], timeframe="H4").extra["mood"].tolist() == [*(np.arange(12) * 4 + 0.5)]


@pytest.mark.parametrize(
    ("title", "message"),
    [("moood", "Did you mean mood"), ("words", "holds no numbers"), ("mood", "row 4: the mood '1x' is not a number")],
)
def test_a_column_that_cannot_be_read_is_named(title, message):
    with pytest.raises(TradesimError, match=message):
        read_bars(made_up(5).assign(mood=["1", "", "2", "1x", "3"], words="text"), columns=[title])
