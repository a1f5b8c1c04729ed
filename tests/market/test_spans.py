from datetime import date, datetime

import pytest

from fixtures.small import made_up
from tradesim.base.errors import TradesimError
from tradesim.market.loading import load_market
from tradesim.market.spans import dated_span, parse_moment, training_span, warmed_up


@pytest.fixture(scope="module")
def market():
    """Ten weekdays from Monday 2020-01-06."""
    return load_market(made_up(240), symbol="EURUSD")


@pytest.mark.parametrize("moment", ["1970-01-02", "1970.1.2", "19700102", "1970/01/02 00:00", date(1970, 1, 2)])
def test_spellings_of_a_date(moment):
    assert parse_moment(moment, "--from") == 86_400


def test_a_time_of_day():
    assert parse_moment("1970-01-01T01:02:03", "--to") == parse_moment(datetime(1970, 1, 1, 1, 2, 3), "--to") == 3_723


@pytest.mark.parametrize("moment", ["", "02/01/2020", "2020-02-30", "2020-01-02 24:00", "2020-01-02T00:00+02:00"])
def test_what_is_no_date_or_could_be_two_is_refused(moment):
    with pytest.raises(TradesimError, match=r"--to .* is not a date"):
        parse_moment(moment, "--to")


def test_from_is_included_and_to_is_not(market):
    assert dated_span(market, "2020-01-07", "2020-01-08") == range(24, 48)
    assert dated_span(market, "2020-01-11", None) == range(120, 240)
    assert dated_span(market, None, "2020-01-06 00:30") == range(1)


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        ("2020-01-07", "2020-01-07", "is empty"),
        ("2020-01-11", "2020-01-13", "no bars from 2020-01-11 before 2020-01-13"),
        ("2021-01-01", None, "runs from 2020-01-06 00:00:00 to 2020-01-17 23:00:00"),
    ],
)
def test_an_empty_span_says_why(market, start, end, cause):
    with pytest.raises(TradesimError, match=cause):
        dated_span(market, start, end)


def test_training_leaves_the_last_fifth_only_when_no_date_is_given(market):
    assert training_span(market, None, None) == range(192)
    assert training_span(market, "2020-01-07", None) == range(24, 240)


def test_warm_up_bars_do_not_count(market):
    assert warmed_up(market, range(100), 53, 47, "training") == range(53, 100)
    with pytest.raises(TradesimError, match=r"at least 48, .* 47 bars after the file's first 53"):
        warmed_up(market, range(100), 53, 48, "training")
