"""Whatever the input: sound bars or a clear error, never a traceback."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tradesim.base.errors import TradesimError
from tradesim.data.clock import read_clock
from tradesim.data.reading import read_bars
from tradesim.reports.bars import bars_json
from tradesim.reports.files import json_text

pytestmark = pytest.mark.filterwarnings("error")

STAMPS = [
    "2024.01.{day} {hour:02}:00",
    "{day}/01/2024 {hour}:00:00+02:00",
    "202401{day},{hour}0000",
    "17054{hour:02}000",
]
HEADERS = ["time,open,high,low,close,tick_volume,spread", "Date,Open,High,Low,Close,Symbol,AskOpen", ""]
CELLS = st.one_of(
    st.sampled_from(
        [
            *("", " ", "null", "nan", "-inf", "0", "-1", "1e999", "1e-320", "1e14", "9" * 30, '"', '"1,234"', "1.2K"),
            *("2024-01-16", "9999-12-31", "1800-01-01 00:00", "01/02/03", "24:00", "45307.5", "1705395600123", "١٢"),
            *("2024-01-16T09:00:00Z", "09:00 Europe/Nowhere", "Total", "open", "time", "bid", "\x00", "\r", "²"),
        ]
    ),
    st.text(max_size=8),
    st.floats().map(str),
)
OPTIONS = st.fixed_dictionaries(
    {
        "timezone": st.sampled_from([None, None, "NY+7", "UTC-3"]),
        "timeframe": st.sampled_from([None, None, "H4", "MN1"]),
        "date_order": st.sampled_from([None, "dmy", "mdy"]),
    }
)


@st.composite
def damaged_tables(draw):
    stamp, header = draw(st.sampled_from(STAMPS)), draw(st.sampled_from(HEADERS))
    header = "date," + header if header and "," in stamp else header
    rows = [header.split(",")] + [
        f"{stamp.format(day=19 + number // 4, hour=10 + number % 4)},1.1,1.3,1.0,1.2{number},5,3".split(",")
        for number in range(draw(st.integers(1, 14)))
    ]
    for _ in range(draw(st.integers(0, 3))):
        row = draw(st.sampled_from(rows))
        position, damage = draw(st.integers(0, 8)), draw(st.sampled_from(["cell", "column", "cut", "copy"]))
        if damage == "cut":
            del row[position:]
        elif damage == "copy":
            rows.insert(position, list(row))
        else:
            cell = draw(CELLS)
            for each in rows[1:] if damage == "column" else [row]:
                each[position : position + 1] = [cell]
    return rows


def assert_sound_or_refused(source, **options):
    try:
        bars = read_bars(source, **options)
    except TradesimError as error:
        message = str(error)
    else:
        assert len(bars) >= 2
        assert (np.diff(bars.time) > 0).all()
        assert (bars.low > 0).all()
        assert (bars.low <= np.minimum(bars.open, bars.close)).all()
        assert (bars.high >= np.maximum(bars.open, bars.close)).all()
        assert bars.spread is None or (bars.spread >= 0).all()
        assert json_text(bars_json(bars, read_clock(bars)))  # It refuses NaN and infinity.
        return
    assert 10 < len(message) < 600


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "EURUSD.csv"


@settings(max_examples=400)
@given(rows=damaged_tables(), separator=st.sampled_from(",;\t "), end=st.sampled_from(["\n", "\r\n"]), options=OPTIONS)
def test_damaged_files(path, rows, separator, end, options):
    path.write_bytes(end.join(separator.join(row) for row in rows).encode())
    assert_sound_or_refused(path, **options)


@settings(max_examples=100)
@given(start=st.sampled_from([b"", b"PK\x03\x04", b"\x1f\x8b", b"PAR1", b"\xff\xfe"]), rest=st.binary(max_size=200))
def test_any_bytes(path, start, rest):
    path.write_bytes(start + rest)
    assert_sound_or_refused(path)


@settings(max_examples=100)
@given(rows=damaged_tables(), typed=st.booleans())
def test_damaged_dataframes(rows, typed):
    frame = pd.DataFrame([(row + [None] * 9)[:9] for row in rows[1:]]).rename(columns=dict(enumerate(rows[0])))
    if typed and frame.shape[1] > 1:
        frame = pd.concat([frame.iloc[:, :1], frame.iloc[:, 1:].apply(pd.to_numeric, errors="coerce")], axis=1)
    assert_sound_or_refused(frame)
