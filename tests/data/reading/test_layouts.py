"""The same three made-up bars, as vendors and spreadsheets write them."""

import gzip
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from tradesim.base.errors import TradesimError
from tradesim.data.bars import format_time
from tradesim.data.reading import read_bars

BARS = [
    (1.10013, 1.10152, 1.09968, 1.10107, 1200),
    (1.10109, 1.10241, 1.10054, 1.10186, 950),
    (1.10184, 1.10199, 1.09871, 1.09925, 2310),
]
START = datetime(2024, 1, 16, 9)
MONTHS = {"mon": "Jan"}

# Each is a header and a row. t is the time, s its seconds since 1970, and o, h, l, c, v the bar.
HOURLY = {
    "mt5 export": (
        "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>",
        "{t:%Y.%m.%d}\t{t:%H:%M:%S}\t{o}\t{h}\t{l}\t{c}\t{v}\t0\t7",
    ),
    "mt5 python": (
        ",time,open,high,low,close,tick_volume,spread,real_volume",
        "{n},{s},{o},{h},{l},{c},{v},7,99000000",
    ),
    "mt5 chart": ("", "{t:%Y.%m.%d %H:%M},{o},{h},{l},{c},{v},0"),
    "mt4": ("", "{t:%Y.%m.%d},{t:%H:%M},{o},{h},{l},{c},{v}"),
    "histdata and ninjatrader": ("", "{t:%Y%m%d %H%M%S};{o}0;{h}0;{l}0;{c}0;{v}"),
    "histdata metastock": ("", "EURUSD,{t:%Y%m%d%H%M},{o},{h},{l},{c},{v}"),
    "tickstory": ("", "{t:%Y%m%d},{t:%H%M%S},{o},{h},{l},{c},{v}"),
    "dukascopy": ("Gmt time,Open,High,Low,Close,Volume", "{t:%d.%m.%Y %H:%M:%S}.000,{o},{h},{l},{c},{v}"),
    "dukascopy local": (
        "Local time,Open,High,Low,Close,Volume",
        "{t:%d.%m.%Y %H:%M:%S}.000 GMT+0200,{o},{h},{l},{c},{v}",
    ),
    "jforex": ("Time (EET),Open,High,Low,Close,Volume ", "{t:%Y.%m.%d %H:%M:%S},{o},{h},{l},{c},{v}"),
    "binance": ("", "{s}000,{o},{h},{l},{c},{v},{s}999,77.5,12,3.5,4.5,0"),
    "binance microseconds": ("", "{s}000000,{o},{h},{l},{c},{v},{s}999999,77.5,12,3.5,4.5,0"),
    "kraken": ("", "{s},{o},{h},{l},{c},{v},31"),
    "coinbase": ("", "{s},{l},{h},{o},{c},{v}"),
    "bitfinex": ("", "{s}000,{o},{c},{h},{l},{v}"),
    "cryptodatadownload": (
        "https://www.example.com\nUnix,Date,Symbol,Open,High,Low,Close,Volume EUR,Volume USD,tradecount",
        "{s}000,{t},EUR/USD,{o},{h},{l},{c},{v},5,6",
    ),
    "hours as 09-AM": ("Date,Symbol,Open,High,Low,Close,Volume BTC", "{t:%Y-%m-%d %I}-AM,X,{o},{h},{l},{c},{v}"),
    "stooq and finam": (
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>",
        "EURUSD,60,{t:%Y%m%d},{t.hour}0000,{o},{h},{l},{c},{v},0",
    ),
    "finam": (
        "<DATE>;<TIME>;<OPEN>;<HIGH>;<LOW>;<CLOSE>;<VOL>",
        "{t:%d.%m.%Y};{t:%H%M};{o};{h};{l};{c};{v}",
    ),
    "alpha vantage": (
        "date,1. open,2. high,3. low,4. close,5. volume",
        "{t},{o},{h},{l},{c},{v}",
    ),
    "tradestation": (
        '"Date","Time","Open","High","Low","Close","Up","Down"',
        "{t:%m/%d/%Y},{t:%H:%M},{o},{h},{l},{c},{half},{half}",
    ),
    "sierra": (
        "Date, Time, Open, High, Low, Last, Volume, NumberOfTrades, BidVolume, AskVolume",
        "2024/1/16, {t:%H:%M:%S}.0, {o}, {h}, {l}, {c}, {v}, 3, 1, 2",
    ),
    "polygon": ("ticker,volume,open,close,high,low,window_start,transactions", "X,{v},{o},{c},{h},{l},{s}000000000,4"),
    "polygon letters": ("v,vw,o,c,h,l,t,n", "{v},1.1,{o},{c},{h},{l},{s}000,4"),
    "interactive brokers": (
        "date,open,high,low,close,volume,average,barCount",
        "{t:%Y%m%d %H:%M:%S} US/Eastern,{o},{h},{l},{c},{v},1.1,5",
    ),
    "barchart": ("Time,Open,High,Low,Last,Change,%Chg,Volume", '"{t:%m/%d/%Y %H:%M}",{o},{h},{l},{c},0.1,+0.2%,{v}'),
    "ctrader": ("OpenTime,Open,High,Low,Close,TickVolume", "1/16/2024 {t.hour}:00:00 AM,{o},{h},{l},{c},{v}"),
    "fxcm": (
        "date,bidopen,bidclose,bidhigh,bidlow,askopen,askclose,askhigh,asklow,tickqty",
        "{t},{o},{c},{h},{l},1.11,1.11,1.12,1.1,{v}",
    ),
    "oanda": (
        "time,volume,mid_o,mid_h,mid_l,mid_c,bid_o,bid_h,bid_l,bid_c",
        "{t:%Y-%m-%dT%H:%M:%S}.000000000Z,{v},2,3,1,2,{o},{h},{l},{c}",
    ),
    "yfinance": (
        "Price,Adj Close,Close,High,Low,Open,Volume\nTicker,X,X,X,X,X,X\nDatetime,,,,,,",
        "{t}+00:00,0.5,{c},{h},{l},{o},{v}",
    ),
    "yfinance through a spreadsheet": (
        "Price,Close,High,Low,Open,Volume,\nTicker,X,X,X,X,X,\nDate,,,,,,",
        "{serial},{c},{h},{l},{o},{v},",
    ),
    "no-break spaces": ("time,open,high,low,close,volume", "1/16/2024\u00a0{t.hour}:00\u202fAM,{o},{h},{l},{c},{v}"),
    "r": ('"X.Open" "X.High" "X.Low" "X.Close" "X.Volume"', '"{t}" {o} {h} {l} {c} {v}'),
    "aligned with spaces": (
        "Date        Time   Open  High  Low  Close  Volume",
        " {t:%Y-%m-%d  %H:%M}  {o}  {h}  {l}  {c}  {v} ",
    ),
    "title and details": (
        "My prices\nExported,2024-02-01\n\nTIME|OPEN PRICE|HIGH PRICE|LOW PRICE|CLOSE PRICE|VOLUME",
        "16 {mon} 2024 {t:%H:%M}|{o}|{h}|{l}|{c}|{v}",
    ),
    "spreadsheet serial": ("time,open,high,low,close,volume", "{serial:.5f},{o},{h},{l},{c},{v}"),
    "german spreadsheet": (
        "sep=;\nDatum;Uhrzeit;Eröffnung;Hoch;Tief;Schluss;Volumen;",
        "{t:%d.%m.%Y};{t:%H:%M};{comma[0]};{comma[1]};{comma[2]};{comma[3]};{dotted};",
    ),
}
DAILY = {
    "mt5 export": (
        "<DATE>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>",
        "{t:%Y.%m.%d}\t{o}\t{h}\t{l}\t{c}\t{v}\t0\t7",
    ),
    "nasdaq": ("Date,Close/Last,Volume,Open,High,Low", '{t:%m/%d/%Y},${c},"{v:,}",${o},${h},${l}'),
    "investing": (
        '"Date","Price","Open","High","Low","Vol.","Change %"',
        '"{mon} {t:%d, %Y}","{c}","{o}","{h}","{l}","{thousands:.2f}K","-0.08%"',
    ),
    "yahoo": ("Date,Open,High,Low,Close,Adj Close,Volume", "{t:%Y-%m-%d},{o},{h},{l},{c},0.5,{v}"),
    "google": ("Date,Open,High,Low,Close,Volume", "{t.day}-{mon}-24,{o},{h},{l},{c},{v}"),
    "two-digit years": ("Date,Open,High,Low,Close,Volume", "{t:%m/%d/%y},{o},{h},{l},{c},{v}"),
    "dots and two-digit years": ("Date;Open;High;Low;Close;Volume", "{t:%d.%m.%y};{o};{h};{l};{c};{v}"),
    "stooq": (
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>",
        "AAPL.US,D,{t:%Y%m%d},000000,{o},{h},{l},{c},{v}",
    ),
    "ninjatrader": ("", "{t:%Y%m%d};{o};{h};{l};{c};{v}"),
}


def lines(layout, start=START, step=timedelta(hours=1)):
    header, row = layout
    written = header.splitlines()
    for number, bar in enumerate(BARS):
        time = start + number * step
        seconds = int(time.replace(tzinfo=UTC).timestamp())
        cells = {
            "comma": [str(price).replace(".", ",") for price in bar[:4]],
            "dotted": f"{bar[4]:,}".replace(",", "."),
            "half": bar[4] // 2,
            "thousands": bar[4] / 1000,
            "serial": seconds / 86_400 + 25_569,
        }
        written.append(
            row.format(n=number, t=time, s=seconds, **dict(zip("ohlcv", bar, strict=True)), **cells, **MONTHS)
        )
    return written


def assert_the_bars(bars, first="2024-01-16 09:00:00", timeframe="H1"):
    assert (format_time(bars.time[0]), bars.timeframe, bars.digits) == (first, timeframe, 5)
    assert np.stack([bars.open, bars.high, bars.low, bars.close, bars.volume], axis=1).tolist() == list(map(list, BARS))


@pytest.mark.parametrize("vendor", HOURLY)
def test_hourly_layouts(read, vendor):
    bars = read(*lines(HOURLY[vendor]))
    assert_the_bars(bars)
    assert bars.repairs == ()


@pytest.mark.parametrize("vendor", DAILY)
def test_daily_layouts(read, vendor):
    bars = read(*lines(DAILY[vendor], datetime(2024, 1, 16), timedelta(days=1)))
    assert_the_bars(bars, "2024-01-16 00:00:00", "D1")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_encodings_and_line_ends(read, encoding, end):
    assert_the_bars(read(*lines(HOURLY["mt5 export"]), encoding=encoding, end=end))


def test_a_long_utf16_file_is_read_to_its_end(read):
    rows = [f"{START + timedelta(minutes=minute)},1.1,1.3,1.0,1.2,{minute}" for minute in range(5_000)]
    assert read(*rows, encoding="utf-16").volume.tolist() == list(range(5_000))


def test_zipped_beside_a_text_report_and_gzipped(tmp_path):
    text = "\n".join(lines(HOURLY["histdata and ninjatrader"]))
    with zipfile.ZipFile(tmp_path / "HISTDATA_COM_ASCII_EURUSD_M1202401.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("DAT_ASCII_EURUSD_M1_202401.csv", text)
        archive.writestr("DAT_ASCII_EURUSD_M1_202401.txt", "Gaps: none")
        archive.writestr("__MACOSX/._DAT_ASCII_EURUSD_M1_202401.csv", "")
    (tmp_path / "EURUSD.csv.gz").write_bytes(gzip.compress(text.encode()))
    for path in (archive.filename, tmp_path / "EURUSD.csv.gz"):
        bars = read_bars(path)
        assert_the_bars(bars)
        assert bars.symbol == "EURUSD"


def frame():
    index = pd.date_range(START, periods=3, freq="h")
    return pd.DataFrame(BARS, index, ["Open", "High", "Low", "Close", "Volume"])


FRAMES = {
    "index of times": frame,
    "column of times": lambda: frame().reset_index(names="time"),
    "column of text": lambda: frame().reset_index(names="Date").astype(str),
    "objects": lambda: frame().reset_index(names="when").astype(object),
    "with a zone": lambda: frame().tz_localize("Europe/Athens"),
    "single precision": lambda: frame().astype("float32"),
    "nullable": lambda: frame().convert_dtypes(),
    "yfinance": lambda: pd.concat({"AAPL": frame()}, axis=1).swaplevel(axis=1),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_dataframes_and_their_parquet_and_feather_files(tmp_path, kind):
    table = FRAMES[kind]()
    assert_the_bars(read_bars(table))
    table.to_parquet(tmp_path / "bars.parquet")
    assert_the_bars(read_bars(tmp_path / "bars.parquet"))
    table.to_feather(tmp_path / "bars.feather")
    assert_the_bars(read_bars(tmp_path / "bars.feather"))


@pytest.mark.parametrize("kind", ["index of times", "column of text", "yfinance"])
def test_spreadsheets(tmp_path, kind):
    FRAMES[kind]().to_excel(tmp_path / "bars.xlsx", startrow=2)
    assert_the_bars(read_bars(tmp_path / "bars.xlsx"))


def test_a_spreadsheet_with_dates_and_times_apart_or_with_two_tables(tmp_path):
    table = frame().assign(Date=frame().index.date, Time=frame().index.time)
    with pd.ExcelWriter(tmp_path / "one.xlsx") as book:
        pd.DataFrame({"Notes": ["made up"]}).to_excel(book, sheet_name="About")
        table.to_excel(book, sheet_name="Bars", index=False)
    assert_the_bars(read_bars(tmp_path / "one.xlsx"))
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for name in ("EURUSD", "GBPUSD"):
            table.to_excel(book, sheet_name=name)
    with pytest.raises(TradesimError, match=r"several sheets \(EURUSD, GBPUSD\)"):
        read_bars(tmp_path / "two.xlsx")


@pytest.mark.parametrize(
    ("vendor", "from_broker"), [("mt4", True), ("mt5 chart", True), ("mt5 python", True), ("binance", False)]
)
def test_metatraders_layouts_are_a_brokers(read, vendor, from_broker):
    assert read(*lines(HOURLY[vendor])).from_broker == from_broker


def test_a_dataframe_keeps_its_zone_and_its_symbol_and_is_not_changed():
    assert format_time(read_bars(FRAMES["with a zone"]()).utc_time[0]) == "2024-01-16 07:00:00"
    assert read_bars(FRAMES["yfinance"]()).symbol == "AAPL"
    table = frame()
    table.loc[START, "High"] = 1.101
    assert read_bars(table).high[0] == 1.10107
    assert table.loc[START, "High"] == 1.101


def test_a_dataframe_of_two_symbols_or_no_dates_is_refused_and_a_blank_price_is_listed():
    with pytest.raises(TradesimError, match="several symbols"):
        read_bars(pd.concat({"A": frame(), "B": frame() * 2}, axis=1).swaplevel(axis=1))
    assert "row 2: the close is blank" in read_bars(frame().assign(Close=[1.10107, np.nan, 1.09925])).repairs[0]
    with pytest.raises(TradesimError, match="no column of dates"):
        read_bars(frame().reset_index(drop=True))


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("EURUSD_H1_x.csv", "EURUSD"),
        ("eurusd.m.csv", "EURUSD"),
        ("EURUSDm_H1_202401020000_202412312300.csv", "EURUSD"),
        ("DAT_ASCII_EURUSD_M1_2023.csv", "EURUSD"),
        ("EURUSD60.csv", "EURUSD"),
        ("GBPJPYH1.csv", "GBPJPY"),
        ("EUR_USD Historical Data.csv", "EURUSD"),
        ("FX_EURUSD, 60.csv", "EURUSD"),
        ("EURUSD=X.csv", "EURUSD"),
        ("JPY=X.csv", "USDJPY"),
        ("XAUUSD.a_M5.csv", "XAUUSD"),
        ("US500.csv", "US500"),
        ("US500.cash_H1.csv", "US500"),
        ("US50060.csv", "US500"),
        ("US30.csv", "US30"),
        ("JP225_M15.csv", "JP225"),
        ("GOLD60.csv", "GOLD"),
        ("BTCUSDT-1h-2024-01.csv", "BTCUSDT"),
        ("Binance_PEPEUSDT_1h.csv", "PEPEUSDT"),
        ("AAPL.csv", "AAPL"),
        ("aapl.us.txt", "AAPL"),
        ("NASDAQ_MSFT, 1D.csv", "MSFT"),
        ("ZN5_D1.csv", "ZN5"),
        ("ABC15.csv", "ABC15"),
        ("SHIB-USD.csv", "SHIBUSD"),
        ("UNI7083-USD.csv", "UNI7083USD"),
        ("C98-USD.csv", "C98USD"),
        ("US30_USD.csv", "US30"),
        ("1INCH_USDT-1h.csv", "1INCHUSDT"),
        ("GOLD_mybroker.csv", "GOLD"),
        ("Gold Futures Historical Data.csv", "GOLD"),
        ("Silver Lake Stock Price History.csv", "SILVER LAKE"),
        ("oil_states.csv", "OIL STATES"),
        ("data.csv", None),
        ("export (1).csv", None),
    ],
)
def test_the_symbol_comes_from_the_name(read, name, symbol):
    assert read(*lines(HOURLY["mt4"]), name=name).symbol == symbol


def test_a_symbol_in_the_file_wins_over_its_name(read):
    assert read(*lines(HOURLY["cryptodatadownload"]), name="GBPUSD.csv").symbol == "EURUSD"
    assert read(*lines(DAILY["stooq"], step=timedelta(days=1)), name="GBPUSD.csv").symbol == "AAPL"
