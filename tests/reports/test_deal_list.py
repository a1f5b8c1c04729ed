import re
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tradesim.base.errors import TradesimError
from tradesim.data.deals import table as deal_table
from tradesim.reports.deal_list import read_deal_list
from tradesim.reports.figures import deal_metrics
from tradesim.reports.files import deals_csv

HEADER = "time,deal,symbol,type,direction,volume,price,commission,swap,profit,balance\n"
DEPOSIT = "2024.03.01 00:00:00,1,,balance,,,,0.00,0.00,5000.00,5000.00\n"
ROWS = [
    "2024.03.04 10:00:00,2,EURUSD,buy,in,1.00,1.10000,-3.00,0.00,0.00,4997.00\n",
    "2024.03.05 12:00:00,3,EURUSD,sell,out,1.00,1.11200,-3.00,-5.50,1200.00,6188.50\n",
    "2024.03.14 09:00:00,4,EURUSD,sell,in,0.50,1.11000,-1.50,0.00,0.00,6187.00\n",
    "2024.03.14 15:30:00,5,EURUSD,buy,out,0.50,1.11400,-1.50,0.00,-200.00,5985.50\n",
]
CLEAN = HEADER + DEPOSIT + "".join(ROWS)
ENGLISH = "Time Deal Symbol Type Direction Volume Price Order Commission Swap Profit Balance Comment"
GERMAN = "Zeit Trade Symbol Typ Richtung Volumen Preis Auftrag Kommission Swap Gewinn Kontostand Kommentar"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "deals.csv").write_bytes(text.encode(encoding))
        return read_deal_list(tmp_path / "deals.csv", **options)

    return read


def without_column(text, title):
    rows = [line.split(",") for line in text.splitlines()]
    position = rows[0].index(title)
    return "".join(",".join(row[:position] + row[position + 1 :]) + "\n" for row in rows)


def page(titles):
    """A page laid out like the tester's: settings, orders, deals, totals."""
    deals = [re.sub(r"\b(\d)(\d{3}\.\d\d)(?=[,\n])", r"\1 \2", row).strip().split(",") for row in (DEPOSIT, *ROWS)]
    rows = [
        ["Expert:", "<b>Made &amp; up</b>"],
        ["Open Time", "Order", "Symbol", "Type", "Volume", "Price", "S / L", "T / P", "Time", "State", "Comment"],
        ["2024.03.04 10:00:00", "2", "EURUSD", "buy", "1 / 1", "0", "", "", "2024.03.04 10:00:00", "filled", ""],
        [f"<b>{title}</b>" for title in titles.split()],
        *([*row[:7], "7", *row[7:], "sl 1.1"] for row in deals),
    ]
    body = "".join("<tr align=right>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>\n" for row in rows)
    totals = '<tr><td colspan="8"></td><td>-9.00</td><td>-5.50</td><td>1 000.00</td><td>5 985.50</td></tr>'
    return f"<!DOCTYPE html>\n<html><body><table>\n{body}{totals}</table></body></html>"


def test_a_clean_list(read):
    listed = read(CLEAN)
    m = listed.metrics
    assert (m.initial_deposit, m.total_net_profit, m.gross_profit, m.gross_loss) == (5_000, 985.5, 1_191.5, -206)
    assert (m.shortest_holding_time, m.maximal_holding_time) == (timedelta(hours=6.5), timedelta(hours=26))
    assert listed.notes == ()


SAME_DEALS = {
    "semicolons and decimal commas": re.sub(r"(?<=\d)\.(\d+)(?=[;\n])", r",\1", CLEAN.replace(",", ";")),
    "tabs": CLEAN.replace(",", "\t"),
    "upper case and CRLF": CLEAN.upper().replace("\n", "\r\n"),
    "title, empty rows and totals": "My deals\n\n" + CLEAN.replace("\n", "\n,,,\n") + "Total,,,,,3.00,,-9,-5.5,1000,\n",
    "day first": re.sub(r"2024\.(\d\d)\.(\d\d)", r"\2/\1/2024", CLEAN),
    "date and time apart": CLEAN.replace(" ", ",").replace("time", "date,time"),
    "newest first": HEADER + "".join(reversed([DEPOSIT, *ROWS])),
    "newest first, unnumbered": without_column(HEADER + "".join(reversed([DEPOSIT, *ROWS])), "deal"),
    "sorted by something else": HEADER + ROWS[3] + ROWS[0] + ROWS[2] + ROWS[1] + DEPOSIT,
    "accounting": CLEAN.replace("-200.00", "($200.00)").replace("1200.00", '"$1,200.00"').replace(",0.00,", ",-,"),
    "trailing minus": CLEAN.replace("-5.50", "5.50-"),
    "blanks spelled out": CLEAN.replace("1,,balance,,,,", "1,NaN,balance,NaN,NaN,NaN,"),
    "enum names": CLEAN.replace(",buy,", ",DEAL_TYPE_BUY,").replace(",out,", ",DEAL_ENTRY_OUT,"),
    "a symbol in two cases": CLEAN.replace("EURUSD,sell", "eurusd,sell"),
    "a symbol typed otherwise once": CLEAN.replace("3,EURUSD", "3,\uff25URUSD."),
    "a comment with a stray quote": CLEAN.replace("balance\n", "balance,comment\n").replace("4997.00", '4997.00,"hm'),
    "no balances": without_column(CLEAN, "balance"),
    "no deposit row": HEADER + "".join(ROWS),
    "a ticket for each deal": CLEAN.replace("deal", "ticket"),
    "tester page": page(ENGLISH),
    "tester page in German": page(GERMAN),
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", SAME_DEALS)
def test_the_same_deals_give_the_same_figures(read, form, encoding):
    assert read(SAME_DEALS[form], encoding).metrics == read(CLEAN).metrics


REFUSED = {
    "line 4: the balance is 6,188.50, but the rows up to it give 6,288.50": CLEAN.replace("1200.00", "1300.00"),
    "line 4: the balance is 6,187.00": CLEAN.replace(ROWS[1], ""),
    "line 3: the balance is 4,997.00": without_column(CLEAN, "commission"),
    "lines 3 and 7 are the same deal": CLEAN + ROWS[0],
    "line 4: the deals are out of order": without_column(HEADER + DEPOSIT + ROWS[1] + ROWS[0], "deal"),
    "line 4: the profit '12O0.00' is not a number": CLEAN.replace("1200.00", "12O0.00"),
    "line 4: the profit '1e99' is far too large": CLEAN.replace("1200.00", "1e99"),
    "line 4: the profit is missing": CLEAN.replace("1200.00", ""),
    "line 5: the volume '0' must be above zero": CLEAN.replace("in,0.50", "in,0"),
    "line 7: the type 'gift' must be": CLEAN + "2024.03.15 00:00:00,6,,gift,,,,0,0,50,6035.50\n",
    "line 6: the type must be": CLEAN.replace("buy,out", ","),
    "line 3: the direction 'open' must be": CLEAN.replace("buy,in", "buy,open"),
    "line 3: this in/out deal does not reverse": CLEAN.replace("buy,in", "buy,in/out"),
    "line 6: it has 7 fields": CLEAN[:-30],
    "Decimal commas need quotes": CLEAN.replace("1.10000", "1,10000"),
    "line 3: cannot read": CLEAN.replace("2024.03.04", "2024.13.44"),
    "no header with the column direction": without_column(CLEAN, "direction"),
    "two 'profit' columns": CLEAN.replace("swap", "profit"),
    "a header but no deals": HEADER,
    "no table of deals": "my,own,notes\n",
    "is empty": "",
    "Give the deposit with --deposit": without_column(HEADER + "".join(ROWS), "balance"),
    "Figures need one above zero": HEADER + DEPOSIT.replace("5000", "0"),
    "is cut short": page(ENGLISH).partition("2024.03.14 15:30")[0],
    "it is damaged": "PK\x03\x04",
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_cause(read, message):
    with pytest.raises(TradesimError, match=re.escape(message)):
        read(REFUSED[message])


def test_a_file_over_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(deal_table, "MAX_BYTES", 100)
    with pytest.raises(TradesimError, match="more than the limit"):
        read(CLEAN)


def test_ambiguous_dates_need_their_order(read):
    text = re.sub(r"2024\.(\d\d)\.(\d\d)", r"\1/\2/2024", HEADER + DEPOSIT + ROWS[0] + ROWS[1])
    with pytest.raises(TradesimError, match="--date-order"):
        read(text)
    assert read(text, date_order="mdy").metrics.maximal_holding_time == timedelta(hours=26)


def test_a_given_deposit_fills_a_gap_but_never_overrules_the_file(read):
    assert read(without_column(HEADER + "".join(ROWS), "balance"), deposit=5_000).metrics == read(CLEAN).metrics
    with pytest.raises(TradesimError, match=r"shows a deposit of 5,000\.00"):
        read(CLEAN, deposit=100)


def test_a_reversal_is_one_deal_that_ends_a_round_trip(read):
    m = read(
        HEADER
        + DEPOSIT
        + "2024.03.04 10:00:00,2,EURUSD,buy,in,0.1,1.1000,-1,0,0,4999\n"
        + "2024.03.04 11:00:00,3,EURUSD,sell,in/out,0.3,1.1010,-3,0,10,5006\n"
        + "2024.03.04 14:00:00,4,EURUSD,buy,out,0.2,1.1020,-2,0,-20,4984\n"
    ).metrics
    assert (m.total_deals, m.total_trades, m.round_trips, m.long_won_pct, m.short_won_pct) == (3, 2, 2, 100, 0)
    assert (m.total_net_profit, m.largest_profit_trade, m.average_holding_time) == (-16, 7, timedelta(hours=2))


@pytest.mark.parametrize("amount", [2_000, -2_000])
def test_a_later_deposit_or_withdrawal_is_neither_profit_nor_drawdown(read, amount):
    transfer = f"2024.03.06 00:00:00,9,,balance,,,,0,0,{amount},{6188.5 + amount}\n"
    after = "".join(ROWS[2:]).replace("6187.00", str(6187 + amount)).replace("5985.50", str(5985.5 + amount))
    listed = read(HEADER + DEPOSIT + ROWS[0] + ROWS[1] + transfer + after)
    m = listed.metrics
    assert (m.total_net_profit, m.balance_dd_maximal, m.total_deals) == (985.5, 203, 4)
    assert (m.return_pct, m.balance_dd_relative_pct, m.ghpr, m.final_balance) == (None,) * 4
    assert f"{amount:+,.2f}" in listed.notes[0]


def test_a_cheap_coins_billions_of_lots_are_paired(read):
    text = CLEAN.replace(",1.00,", ",400000000000,").replace(",0.50,", ",200000000000,")
    with np.errstate(all="raise"):
        assert read(text).metrics.maximal_holding_time == timedelta(hours=26)


def test_a_fee_is_a_commission(read):
    assert read(CLEAN.replace("swap", "fee")).metrics.total_commission == -14.5


def test_gaps_that_could_flatter_are_noted(read):
    assert "still open" in read(CLEAN.replace(ROWS[3], "")).notes[0]
    assert "no commission column" in read(without_column(without_column(CLEAN, "balance"), "commission")).notes[0]
    begun_late = read(HEADER + "".join(ROWS[1:]))
    assert "no entry" in begun_late.notes[-1]
    assert begun_late.metrics.round_trips is None


@given(st.lists(st.integers(-90_000, 90_000), max_size=8), st.sampled_from(["EURUSD", "=A1", 'a,"b"']))
def test_our_own_deal_list_reads_back_with_the_same_figures(trades_of, tmp_path, cents, symbol):
    deals = trades_of(*(cent / 100 for cent in cents), commission=-0.035, symbol=symbol)
    (tmp_path / "deals.csv").write_bytes(deals_csv(deals, digits=5).encode())
    listed = read_deal_list(tmp_path / "deals.csv")
    assert listed.metrics == deal_metrics(deals)
    assert listed.symbols == [symbol] * bool(cents)
