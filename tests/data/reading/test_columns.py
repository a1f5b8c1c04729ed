"""No column is picked silently: titles or the prices settle it, or else ``--columns`` does."""

import json

import pytest
from click.testing import CliRunner

import tradesim
from tradesim.base.errors import TradesimError
from tradesim.commands import main
from tradesim.data.bars import format_time

BARS = [
    (200.0, 203.5, 199.25, 202.75, 31),
    (202.75, 204.0, 200.5, 201.25, 47),
    (201.25, 206.25, 201.0, 205.5, 12),
    (205.5, 205.75, 202.0, 203.0, 58),
    (203.0, 207.5, 202.5, 207.0, 26),
    (207.0, 208.0, 203.75, 204.25, 39),
]


def lines(row, header=None, *, newest_first=False):
    """t is the time, s its seconds since 1970, n its hour, and m a mean price within the bar."""
    written = [
        row.format(
            t=f"2024-02-06 0{n}:00",
            s=1707177600 + 3600 * n,
            n=n,
            m=(bar[1] + bar[2]) / 2,
            **dict(zip("ohlcv", bar, strict=True)),
        )
        for n, bar in enumerate(BARS)
    ]
    return [*([header] if header else []), *(written[::-1] if newest_first else written)]


def assert_the_bars(bars):
    assert format_time(bars.time[0]) == "2024-02-06 00:00:00"
    assert list(zip(bars.open, bars.high, bars.low, bars.close, bars.volume, strict=True)) == BARS


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(
    ("header", "row", "choice"),
    [
        ("timestamp,timeClose,timeOpen,open,high,low,close,volume", "{t}:59,{t}:59,{t}:00,{o},{h},{l},{c},{v}", None),
        (
            "Time,Open,High,Low,Last,Volume,Close",
            "{t},{o},{h},{l},{c},{v},{m}",
            "close from Last in column 5, not Close",
        ),
        (
            "Time,Open,High,Low,Last,Volume,Close",
            "{t},{o},{h},{l},{m},{v},{c}",
            "close from Close in column 7, not Last",
        ),
        ("Time,Open,High,Low,Last,Volume,Open,High,Low,Last", "{t},{o},{h},{l},{c},{v},0,9,-4,2", "in column 2, not"),
        (None, "{t},{c},{h},{l},{o},{v}", "took the open from column 5"),
        ("Year,Month,Day,Hour,Open,High,Low,Close,Volume", "2024,2,6,{n},{o},{h},{l},{c},{v}", None),
    ],
)
def test_titles_and_prices_settle_a_choice_and_it_is_listed(read, header, row, choice, newest_first):
    bars = read(*lines(row, header, newest_first=newest_first))
    assert_the_bars(bars)
    assert choice is None or choice in bars.repairs[0]


def test_databentos_billionths_become_prices(read):
    rows = [
        f"{1707177600 + 3600 * n}000000000,{','.join(f'{p * 1e9:.0f}' for p in bar[:4])},{bar[4]}"
        for n, bar in enumerate(BARS)
    ]
    assert_the_bars(read("ts_event,open,high,low,close,volume", *rows))


@pytest.mark.parametrize(
    ("header", "row", "order"),
    [
        (None, "{s},{o},{h},{l},{c},{m},{v},3", "time,open,high,low,close,skip,volume"),
        ("close_time,open,high,low,close,volume", "{t},{o},{h},{l},{c},{v}", "time,open,high,low,close,volume"),
        (None, "{s},{v},{c},{h},{l},{o}", "time, volume, close, high, low, open"),
        (None, "2024\t2\t6\t{n}\t0\t{o}\t{h}\t{l}\t{c}\t{v}", "year,month,day,hour,minute,open,high,low,close,volume"),
        (
            "aika,alku,ylin,alin,loppu,vaihto",
            "{t},{o},{h},{l},{c},{v}",
            ["time", "open", "high", "low", "close", "volume"],
        ),
        (
            "time,open,high,low,close,open,high,low,close,volume",
            "{t},1{o},1{h},1{l},1{c},{o},{h},{l},{c},{v}",
            "time,,,,,open,high,low,close,volume",
        ),
    ],
)
def test_what_they_leave_open_is_asked_for(read, refusal, header, row, order):
    assert "--columns" in refusal(*lines(row, header))
    assert_the_bars(read(*lines(row, header), column_order=order))


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        ("time,open,high,low", "no close column"),
        ("time,open,high,low,close,volume,spread", "it has 6 fields, but --columns names 7"),
        ("time,open,high,low,close,volumme", "--columns names 'volumme'"),
        ("time,open,high,low,close,close", "--columns names the close twice"),
        ("time,open,low,high,close", "is below the low"),
    ],
)
def test_a_wrong_order_is_refused(refusal, order, cause):
    assert cause in refusal(*lines("{t},{o},{h},{l},{c},{v}"), column_order=order)


def test_the_option_reaches_the_command_and_the_market(tmp_path):
    path, order = tmp_path / "SOLUSD.csv", "time,volume,close,high,low,open"
    path.write_text("\n".join(lines("{s},{v},{c},{h},{l},{o}")))
    shown = json.loads(CliRunner().invoke(main, ["data", str(path), "--columns", order, "--json"]).output)
    assert (shown["first"]["open"], shown["first"]["volume"]) == (200, 31)
    assert_the_bars(tradesim.load_market(path, column_order=order).bars)
    with pytest.raises(TradesimError, match="--columns needs --data"):
        tradesim.load_market(column_order=order)
