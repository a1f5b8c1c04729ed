"""What is mended and counted, and what is refused with its line."""

import zipfile

import pytest

from tradesim.base.errors import TradesimError
from tradesim.data.reading import read_bars
from tradesim.data.reading import table as limits

HEADER = "time,open,high,low,close,volume"
FIRST = "2024-01-16 09:00,1.1001,1.1015,1.0997,1.1011,120"
SECOND = "2024-01-16 10:00,1.1011,1.1024,1.1005,1.1019,95"
THIRD = "2024-01-16 11:00,1.1019,1.1020,1.0987,1.0993,231"
CLOSES = [1.1011, 1.1019, 1.0993]


@pytest.mark.parametrize(
    ("lines", "repair"),
    [
        ([THIRD, SECOND, FIRST], "reversed 3 rows that came newest first"),
        ([FIRST, SECOND, SECOND, FIRST, THIRD], "left out 2 exact duplicates"),
        ([SECOND, THIRD, FIRST], "sorted rows that were out of order in 1 place"),
        ([FIRST, "", SECOND, ",,,,,", "   ", THIRD], "left out 3 rows that had no prices"),
        ([FIRST, SECOND, THIRD, "2024-01-16 12:00,null,null,null,null,null"], "left out 1 row that had no prices"),
        ([FIRST, HEADER, SECOND, THIRD], "left out 1 row that had no prices"),
        ([FIRST, SECOND, THIRD, '"Downloaded as of 01-17-2024 10:00"'], "left out 1 row that had no prices"),
        ([FIRST, SECOND, THIRD, "Total,3.3,3.3,3.3,3.3,446"], "left out 1 row that had no prices"),
        ([FIRST, SECOND.removesuffix("95"), THIRD], "took 1 blank volume as 0"),
    ],
)
def test_mended_and_counted(read, lines, repair):
    bars = read(HEADER, *lines)
    assert bars.close.tolist() == CLOSES
    assert bars.repairs == (repair,)


def test_a_close_just_outside_widens_the_range(read):
    bars = read(HEADER, FIRST, "2024-01-16 10:00,1.1011,1.1018,1.1005,1.1019,95")
    assert (bars.high[1], bars.close[1]) == (1.1019, 1.1019)
    assert bars.repairs == ("widened the range of 1 bar to an open or close just outside it",)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("1.1011,1.1024,1.1005,,95", "the close is blank"),
        ("1.1011,1.1024,1.1005,#REF!,95", "the close '#REF!' is not a number"),
        ("about 1.1,1.1024,1.1005,1.1019,95", "the open 'about 1.1' is not a number"),
        ("1.1011,1e99,1.1005,1.1019,95", "the high '1e99' is far too large"),
        ("1.1011,1.1024,0,1.1019,95", "the low '0' is not above zero"),
        ("1.1011,1.1024,1.1005,1.1019,-5", "the volume '-5' is below zero"),
        ("1.1011,1.1024,1.1005,1.1019,9x5", "the volume '9x5' is not a number"),
        ("1.1011,1.1005,1.1024,1.1019,95", "the high 1.1005 is below the low 1.1024"),
        ("1.1011,1.1024,1.1005,1.1219,95", "the close 1.1219 is far outside"),
        ("1.1011,11.024,1.1005,1.1019,95", "the price 11.024 is far from those around it"),
        ('1.1011,1.1024,1.1005,"1,1019",95', "the close '1,1019' is not a number"),
        ("1.1011,1.10", "it has 3 fields, unlike the other lines"),
    ],
)
def test_a_bad_row_is_left_out_and_listed_with_its_line(read, cells, cause):
    lines = ["Prices", HEADER, FIRST, "", "a note", f"2024-01-16 10:00,{cells}", THIRD]
    bars = read(*lines)
    assert bars.close.tolist() == [1.1011, 1.0993]
    assert bars.repairs[-1].startswith("left out line 6: ")
    assert cause in bars.repairs[-1]


def test_an_open_quotation_mark_cannot_swallow_rows(refusal):
    assert "line 3: a quotation mark is not closed" in refusal(HEADER, FIRST, SECOND.replace(",95", ',"95'), THIRD)


def test_a_damaged_first_bar_is_not_taken_for_a_title(read):
    assert "line 1: the close is blank" in read("2024-01-16 08:00,1.1,1.2,1.0,,5", FIRST, SECOND, THIRD).repairs[0]
    assert "line 2: it has 2 fields" in read(HEADER, "2024-01-16 08:00,1.1", FIRST, SECOND, THIRD).repairs[0]


def test_a_conflicting_duplicate_names_both_lines(read):
    bars = read(HEADER, FIRST, SECOND, THIRD, SECOND.replace("1.1019", "1.1018"))
    assert bars.close.tolist() == CLOSES
    assert bars.repairs == ("left out line 5: 2024-01-16 10:00:00 is also on line 3, with other values",)


def test_where_downloads_were_joined_the_finished_bar_is_kept(read):
    unfinished = "2024-01-16 10:00,1.1011,1.1013,1.1009,1.1012,4"
    assert read(HEADER, FIRST, unfinished, SECOND, THIRD).close.tolist() == CLOSES


def test_a_volume_of_minus_one_throughout_is_no_volume(read):
    bars = read(HEADER, *(line.rpartition(",")[0] + ",-1.0" for line in (FIRST, SECOND, THIRD)))
    assert (bars.volume.tolist(), bars.repairs) == ([0, 0, 0], ())


def test_flat_weekend_filler_is_left_out_but_a_quiet_minute_stays(read):
    bars = read(
        HEADER,
        "2024-01-18 20:58,1.1,1.3,1.0,1.2,5",
        "2024-01-18 20:59,1.2,1.2,1.2,1.2,0",
        "2024-01-19 21:57,1.2,1.3,1.0,1.1,5",
        "2024-01-19 21:58,1.1,1.3,1.0,1.2,5",
        "2024-01-19 21:59,1.2,1.3,1.0,1.1,6",
        *(f"2024-01-{stamp},1.1,1.1,1.1,1.1,0" for stamp in ("19 22:00", "20 12:00", "21 21:59")),
        "2024-01-21 22:00,1.1,1.1,1.1,1.1,1",
    )
    assert bars.volume.tolist() == [5, 0, 5, 5, 6, 1]
    assert bars.repairs == ("left out 3 weekend or holiday filler bars",)


def test_weekends_filled_with_copies_of_friday_are_left_out(read):
    days = {
        18: "1.1,1.3,1.0,1.2",
        19: "1.2,1.4,1.1,1.3",
        20: "1.2,1.4,1.1,1.3",
        21: "1.2,1.4,1.1,1.3",
        22: "1.3,1.4,1,1.1",
    }
    bars = read("date,open,high,low,close", *(f"2024-01-{day},{prices}" for day, prices in days.items()))
    assert bars.close.tolist() == [1.2, 1.3, 1.1]
    assert not bars.volume.any()


def test_forty_identical_bars_are_all_kept(read):
    assert (
        len(read(HEADER, *(f"2024-01-{19 + hour // 24} {hour % 24}:00,1.1,1.1,1.1,1.1,0" for hour in range(40)))) == 40
    )


@pytest.mark.parametrize(
    ("separator", "prices", "close"),
    [
        (",", '"2,034.5","2,040","2,030.25","2,036"', 2036),
        (";", "2.034,5;2.040;2.030,25;2.036", 2036),
        (";", "2\u00a0034,5;2\u00a0040;2\u00a0030,25;2\u00a0036", 2036),
        (";", "151,234;151,301;151,102;151,250", 151.25),
        ("\t", "151,234\t151,3\t151,102\t151,250", 151.25),
        (",", "151.234,151.301,151.102,151.250", 151.25),
        (",", "1.5e2,1.6E+02,1.4e2,1.55e2", 155),
    ],
)
def test_one_decimal_mark_holds_for_the_file(read, separator, prices, close):
    header = separator.join(["date", "open", "high", "low", "close"])
    assert read(header, f"2024-01-16{separator}{prices}", f"2024-01-17{separator}{prices}").close[0] == close


def test_a_comma_that_could_be_either_mark_is_refused(refusal):
    prices = '"38,123","38,300","38,001","38,250"'
    message = refusal("date,open,high,low,close", f"2024-01-16,{prices}", f"2024-01-17,{prices}")
    assert "line 2: the comma in '38,123' could mark decimals or thousands" in message


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "is empty"),
        ([HEADER], "holds no bars"),
        ([HEADER, FIRST], "holds 1 bar"),
        (["date,close", "2024-01-16,1.1", "2024-01-17,1.2"], "no open or high or low column"),
        (["open,high,low,close,volume", "1.1,1.3,1.0,1.2,5", "1.1,1.3,1.0,1.2,5"], "no column of dates"),
        (["<DATE>\t<TIME>\t<BID>\t<ASK>\t<LAST>\t<VOLUME>", "2024.01.16\t09:00:00.123\t1.1\t1.2\t\t"], "ticks"),
        (["20240116 090000123,1.1001,1.1002,0", "20240116 090000456,1.1001,1.1003,0"], "ticks"),
        (["symbol," + HEADER, "AAPL," + FIRST, "MSFT," + SECOND], "2 symbols (AAPL, MSFT)"),
        (["Price,Close,Close,High,Low,Open", "Ticker,A,B,A,A,A", "2024-01-16,1,2,3,1,1"], "several symbols"),
        ([HEADER, "2024-01-16 09:00,1,1001,1,1015,1,0997,1,1011,120"], "Decimal commas"),
        (['[{"time": 1705395600, "open": 1.1}]'], "JSON"),
        (["<!DOCTYPE html>", "<p>Too many requests</p>"], "a web page"),
    ],
)
def test_what_is_no_file_of_bars_is_named(refusal, lines, cause):
    assert cause in refusal(*lines)


def zip_of(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def test_files_of_other_kinds_are_named(tmp_path):
    cut = tmp_path / "cut.zip"
    cut.write_bytes(zip_of(tmp_path / "whole.zip", a=FIRST).read_bytes()[:40])
    (tmp_path / "cut.parquet").write_bytes(b"PAR1 and no more")
    (tmp_path / "EURUSD60.hst").write_bytes(bytes(200))
    (tmp_path / "picture.csv").write_bytes(bytes(range(256)) * 20)
    causes = {
        tmp_path / "missing.csv": "does not exist",
        tmp_path: "is not a file",
        zip_of(tmp_path / "book.csv", **{"[Content_Types].xml": ""}): "spreadsheet",
        zip_of(tmp_path / "two.zip", a=FIRST, b=FIRST): "holds 2 files",
        cut: "damaged",
        tmp_path / "cut.parquet": "damaged",
        tmp_path / "EURUSD60.hst": "Export the bars",
        tmp_path / "picture.csv": "is not text|holds no bars",
    }
    for path, cause in causes.items():
        with pytest.raises(TradesimError, match=cause):
            read_bars(path)


def test_limits_are_above_twenty_years_of_minutes():
    assert limits.MAX_ROWS > 2 * 20 * 366 * 1_440
    assert limits.MAX_BYTES > 20 * 366 * 1_440 * 300


def test_input_past_a_limit_is_refused(refusal, tmp_path, monkeypatch):
    assert "the limit is 1,000" in refusal("time" + ",x" * 2_000, FIRST + ",1" * 1_995)
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    assert "has 4 rows, and the limit is 3" in refusal(HEADER, FIRST, SECOND, THIRD)
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000)
    assert "more than the limit" in refusal(FIRST * 100)
    with pytest.raises(TradesimError, match="more than the limit"):
        read_bars(zip_of(tmp_path / "small.zip", a="0" * 5_000))
