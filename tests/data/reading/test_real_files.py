"""Third-party files, where they are at hand."""

import numpy as np
import pandas as pd
import pytest

from tradesim.data.bars import DAY, format_date
from tradesim.market.loading import load_bars

ROWS = {
    "EURGBP_H1_2020_2024.csv": 22_363,
    "EURUSD_H1_forexsb_2012_2020.csv": 50_000,
    "EURUSD_H1_mt5_2015_2023.csv": 54_614 - 5,
    "GBPUSD_H1_mt5_2015_2023.csv": 48_232 - 2,
    "USDJPY_H1_mt5_2016_2026.csv": 62_158,
    "XAUUSD_H1_mt5export_2019_2026.csv": 44_472 - 203,
}


@pytest.mark.parametrize("name", ROWS)
def test_long_histories_lose_only_their_stray_daily_bars(real_data, name):
    bars = load_bars(real_data / "bars" / name)
    digits = 3 if name.startswith(("USDJPY", "XAUUSD")) else 5
    assert (len(bars), bars.symbol, bars.timeframe, bars.digits, bars.repairs) == (
        ROWS[name],
        name[:6],
        "H1",
        digits,
        (),
    )


def test_every_vendors_layout_is_read_without_options(real_data):
    paths = sorted((real_data / "formats").iterdir())
    assert paths
    for path in paths:
        bars = load_bars(path)
        named = [timeframe for timeframe in ("M15", "M1", "H1", "D1") if f"_{timeframe}" in path.name]
        assert bars.timeframe == (named or ["H1"])[0], path.name
        # A close mistaken for an open would break the chain of prices.
        assert np.median(abs(bars.open[1:] - bars.close[:-1])) <= np.median(abs(bars.close[1:] - bars.open[:-1])), (
            path.name
        )


def test_minutes_add_up_to_metatraders_own_hours(real_data):
    built = load_bars(real_data / "bars/EURUSD_M1_mt5_2025Q1.csv", timeframe="H1")
    exported = load_bars(real_data / "bars/EURUSD_H1_mt5_2025Q1.csv")
    for column in ("time", "open", "high", "low", "close", "volume", "spread"):
        np.testing.assert_array_equal(getattr(built, column), getattr(exported, column))


@pytest.mark.parametrize(
    ("name", "words", "first", "last"),
    [
        ("GBPUSD_H1_mt5_2015_2023.csv", "A hole", "2017-12-29", "2019-01-01"),
        ("EURUSD_H1_mt5_2015_2023.csv", "50 points", "2020-05-11", "2021-10-01"),
        ("EURUSD_H1_mt5_2015_2023.csv", "1,290 days", "2015-01-05", "2019-12-31"),
        ("XAUUSD_H1_mt5export_2019_2026.csv", "203 daily bars", "2019-01-06", "2022-11-13"),
    ],
)
def test_known_faults_are_remarked_on(real_data, name, words, first, last):
    (remark,) = (remark for remark in load_bars(real_data / "bars" / name).remarks if words in remark.text)
    assert (format_date(remark.first_time), format_date(remark.last_time)) == (first, last)


@pytest.mark.parametrize("name", [name for name in ROWS if "2015" not in name and "XAU" not in name])
def test_honest_histories_keep_every_bar_as_it_is(real_data, name):
    """USDJPY's flash crash of 2019-01-03 is a 00:00 bar that really set its day's high and low."""
    assert not [remark for remark in load_bars(real_data / "bars" / name).remarks if remark.repaired]


def towards_the_farther_extreme(time, opens, high, low, close, end):
    """The t statistic of trading from 01:00 to the day's end towards the farther extreme of the 00:00 bar."""
    first = np.flatnonzero((time % DAY == 0) & (time < np.datetime64(end, "s").astype(np.int64)))
    last = np.searchsorted(time, time[first] + DAY) - 1
    won = np.sign(high[first] + low[first] - 2 * close[first]) * (close[last] - opens[first + 1])
    return won.mean() / won.std() * len(won) ** 0.5


@pytest.mark.parametrize(("symbol", "end"), [("EURUSD", "2020"), ("GBPUSD", "2018")])
def test_midnight_bars_foretell_the_day_in_the_file_but_not_once_read(real_data, symbol, end):
    path = real_data / "bars" / f"{symbol}_H1_mt5_2015_2023.csv"
    rows = pd.read_csv(path, sep="\t")
    time = pd.to_datetime(rows.iloc[:, 0] + " " + rows.iloc[:, 1]).to_numpy("datetime64[s]").astype(np.int64)
    assert towards_the_farther_extreme(time, *rows.iloc[:, 2:6].to_numpy().T, end) > 20
    bars = load_bars(path)
    assert abs(towards_the_farther_extreme(bars.time, bars.open, bars.high, bars.low, bars.close, end)) < 2
    later = bars.index_at(np.datetime64(end, "s").astype(np.int64))
    np.testing.assert_array_equal(bars.high[later:], rows.iloc[later - len(bars) :, 3])
