"""Third-party files, where they are at hand."""

import numpy as np
import pytest

from tradesim.market.bars import format_date
from tradesim.market.reading import read_bars

ROWS = {
    "EURGBP_H1_2020_2024.csv": 22_363,
    "EURUSD_H1_forexsb_2012_2020.csv": 50_000,
    "EURUSD_H1_mt5_2015_2023.csv": 54_614,
    "GBPUSD_H1_mt5_2015_2023.csv": 48_232,
    "USDJPY_H1_mt5_2016_2026.csv": 62_158,
    "XAUUSD_H1_mt5export_2019_2026.csv": 44_472,
}


@pytest.mark.parametrize("name", ROWS)
def test_long_histories_need_no_repair(real_data, name):
    bars = read_bars(real_data / "bars" / name)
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
        bars = read_bars(path)
        named = [timeframe for timeframe in ("M15", "M1", "H1", "D1") if f"_{timeframe}" in path.name]
        assert bars.timeframe == (named or ["H1"])[0], path.name
        # A close mistaken for an open would break the chain of prices.
        assert np.median(abs(bars.open[1:] - bars.close[:-1])) <= np.median(abs(bars.close[1:] - bars.open[:-1])), (
            path.name
        )


def test_minutes_add_up_to_metatraders_own_hours(real_data):
    built = read_bars(real_data / "bars/EURUSD_M1_mt5_2025Q1.csv", timeframe="H1")
    exported = read_bars(real_data / "bars/EURUSD_H1_mt5_2025Q1.csv")
    for column in ("time", "open", "high", "low", "close", "volume", "spread"):
        np.testing.assert_array_equal(getattr(built, column), getattr(exported, column))


@pytest.mark.parametrize(
    ("name", "words", "first", "last"),
    [
        ("GBPUSD_H1_mt5_2015_2023.csv", "A hole", "2017-12-29", "2019-01-01"),
        ("EURUSD_H1_mt5_2015_2023.csv", "50 points", "2020-06-22", "2021-10-01"),
        ("EURUSD_H1_mt5_2015_2023.csv", "whole day", "2015-01-02", "2019-12-31"),
        ("XAUUSD_H1_mt5export_2019_2026.csv", "daily bars", "2019-01-06", "2022-11-13"),
    ],
)
def test_known_faults_are_remarked_on(real_data, name, words, first, last):
    (remark,) = (remark for remark in read_bars(real_data / "bars" / name).remarks if words in remark.text)
    assert (format_date(remark.first_time), format_date(remark.last_time)) == (first, last)
