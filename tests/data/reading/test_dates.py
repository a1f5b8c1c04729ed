import numpy as np
import pytest

from tradesim.data.bars import format_time

HEADER = "time,open,high,low,close"


def rows(*stamps):
    return [HEADER, *(f"{stamp},1.1,1.3,1.0,1.2{number}" for number, stamp in enumerate(stamps))]


def shown(times):
    return [format_time(time)[:16] for time in times]


def test_one_date_settles_the_order_for_the_whole_file(read):
    assert shown(read(*rows("12/01/2023", "12/04/2023", "12/13/2023")).time)[0] == "2023-12-01 00:00"
    assert shown(read(*rows("12/01/2023", "13/01/2023")).time)[0] == "2023-01-12 00:00"


def test_ambiguous_dates_need_the_date_order(read, refusal):
    lines = rows("01/02/2023 10:00", "01/02/2023 11:00")
    message = refusal(*lines)
    assert "line 2" in message
    assert "'01/02/2023' is ambiguous" in message
    assert "--date-order" in message
    assert shown(read(*lines, date_order="dmy").time)[0] == "2023-02-01 10:00"
    assert shown(read(*lines, date_order="mdy").time)[0] == "2023-01-02 10:00"


def test_dates_in_two_orders_are_refused(refusal):
    assert "line 4: the date '01/16/2023' is not written day first" in refusal(
        *rows("13/01/2023", "14/01/2023", "01/16/2023")
    )
    assert "as --date-order says" in refusal(*rows("12/01/2023", "13/01/2023"), date_order="mdy")


def test_the_date_order_leaves_year_first_dates_alone(read):
    assert shown(read(*rows("2023-01-02", "2023-01-03"), date_order="dmy").time)[0] == "2023-01-02 00:00"


def test_days_and_months_that_a_spreadsheet_swapped_are_not_sorted_into_nonsense(refusal):
    # 10 to 16 January and February, with the days up to 12 swapped.
    dates = ["01/10", "01/11", "01/12", "13/01", "16/01", "02/10", "02/11", "02/12", "13/02", "16/02"]
    lines = [f"{date}/2023,{100 + day},{101 + day},{100 + day},{101 + day}" for day, date in enumerate(dates)]
    assert "days and months are swapped" in refusal(HEADER, *lines)


@pytest.mark.parametrize("stamp", ["2023-02-30 10:00", "2023-01-16 25:00", "soon", "0023-01-16 10:00"])
def test_a_date_that_cannot_be_read_names_its_line(read, stamp):
    bars = read(*rows("2023-01-16 09:00", stamp, "2023-01-16 11:00"))
    assert shown(bars.time) == ["2023-01-16 09:00", "2023-01-16 11:00"]
    assert f"line 3: cannot read {stamp!r}" in bars.repairs[0]


def test_prices_without_a_date_are_left_out(read):
    assert read(*rows("2023-01-16 09:00", "", "2023-01-16 11:00")).repairs == ("left out line 3: it has no date",)


def test_a_title_may_state_that_the_clock_is_utc(read):
    _, *lines = rows("2023-01-16 09:00", "2023-01-16 10:00")
    assert shown(read("Gmt time,open,high,low,close", *lines).utc_time)[0] == "2023-01-16 09:00"
    assert read("Local time,open,high,low,close", *lines).utc_time is None


def test_twelve_hour_times_and_a_midnight_left_out(read):
    bars = read(*rows("1/16/2023 11:00 PM", "1/17/2023", "1/17/2023 1:00 AM", "1/17/2023 12:00 PM"))
    assert shown(bars.time) == ["2023-01-16 23:00", "2023-01-17 00:00", "2023-01-17 01:00", "2023-01-17 12:00"]


def test_an_epoch_may_change_its_unit_in_mid_file(read):
    assert shown(read(*rows(1735686000000, 1735689600000000)).utc_time) == ["2024-12-31 23:00", "2025-01-01 00:00"]


def test_metatraders_epoch_is_not_taken_for_utc(read):
    lines = ["time,open,high,low,close,tick_volume,spread", "1705395600,1,3,1,2,5,1", "1705399200,2,3,1,2,5,1"]
    assert read(*lines).utc_time is None


@pytest.mark.parametrize(
    ("zone", "winter", "march", "summer"),
    [
        ("Europe/Athens", 10, 10, 9),
        ("europe/athens", 10, 10, 9),
        ("NY+7", 10, 9, 9),
        ("New York + 7 h", 10, 9, 9),
        ("UTC+2", 10, 10, 10),
        ("GMT-05:00", 17, 17, 17),
        ("utc", 12, 12, 12),
    ],
)
def test_noon_in_a_given_zone(read, zone, winter, march, summer):
    # On 20 March 2023 the US was on summer time, and Europe was not.
    bars = read(*rows("2023-01-16 12:00", "2023-01-16 13:00", "2023-03-20 12:00", "2023-07-17 12:00"), timezone=zone)
    assert (bars.utc_time[[0, 2, 3]] % 86_400 // 3_600).tolist() == [winter, march, summer]
    assert shown(bars.time)[0] == "2023-01-16 12:00"


@pytest.mark.parametrize("zone", ["Mars/Olympus", "UTC+25", "", "localtime", "../x"])
def test_an_unknown_zone_is_refused(refusal, zone):
    assert "Unknown time zone" in refusal(*rows("2023-01-16", "2023-01-17"), timezone=zone)


def test_the_stamps_own_zone_wins_and_the_user_is_told(read):
    bars = read(*rows("2023-01-16T12:00:00+02:00", "2023-01-16T13:00:00+02:00"), timezone="UTC")
    assert shown(bars.utc_time)[0] == "2023-01-16 10:00"
    assert bars.repairs == ("did not use the time zone UTC, because the stamps carry their own",)


def test_stamps_with_and_without_an_offset_are_refused(refusal):
    assert "line 3" in refusal(*rows("2023-01-16 12:00Z", "2023-01-16 13:00", "2023-01-16 14:00Z"))


@pytest.mark.parametrize(
    ("offsets", "zone"), [(["-04:00", "-04:00", "-05:00", "-05:00"], None), ([""] * 4, "America/New_York")]
)
def test_the_hour_that_repeats_in_autumn_keeps_both_bars(read, offsets, zone):
    stamps = [f"2023-11-05 0{hour}:00:00{offset}" for hour, offset in zip("0112", offsets, strict=True)]
    bars = read(*rows(*stamps), timezone=zone)
    assert shown(bars.utc_time) == [f"2023-11-05 0{hour}:00" for hour in "4567"]
    assert shown(bars.time) == [f"2023-11-05 0{hour}:00" for hour in "0123"]


def test_the_hour_skipped_in_spring_shows_a_wrong_zone(refusal):
    lines = rows("2023-03-12 01:00", "2023-03-12 02:00", "2023-03-12 03:00")
    assert "line 3: 2023-03-12 02:00:00 does not exist" in refusal(*lines, timezone="America/New_York")


def test_months_and_weeks_are_timeframes(read):
    assert read(*rows("2023-01-01", "2023-02-01", "2023-03-01", "2023-04-01")).timeframe == "MN1"
    assert read(*rows("2023-01-01", "2023-01-08", "2023-01-15")).timeframe == "W1"
    assert read(*rows("2023-01-13", "2023-01-16")).timeframe == "D1"


def test_rows_at_uneven_times_are_refused(refusal):
    times = 1_700_000_000 + np.random.default_rng(0).integers(5, 900, 200).cumsum()
    assert "not evenly spaced" in refusal(*rows(*times))
