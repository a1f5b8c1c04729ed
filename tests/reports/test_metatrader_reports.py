"""Made-up trades in the layouts that MetaTrader 4 and 5 save."""

import zipfile
from datetime import timedelta

import openpyxl
import pandas as pd
import pytest

from tradesim.base.errors import TradesimError
from tradesim.reports.deal_list import read_deal_list

TITLES = {
    "English": "Time|Deal|Symbol|Type|Direction|Volume|Price|Order|Commission|Fee|Swap|Profit|Balance|Comment",
    "Russian": "Время|Сделка|Символ|Тип|Направление|Объем|Цена|Ордер|Комиссия|Пошлина|Своп|Прибыль|Баланс|Комментарий",
    "Japanese": "時間|約定|銘柄|タイプ|新規・決済|数量|価格|注文|手数料|料金|スワップ|損益|残高|コメント",
}
ABOVE = """Trade History Report
Time|Position|Symbol|Type|Volume|Price|S / L|T / P|Time|Price|Commission|Swap|Profit
2024.05.06 10:00:00|71|GBPUSD|buy|0.5|1.25000|||2024.05.07 12:00:00|1.25400|-4.00|-1.50|200.00
"""
DEPOSIT = "2024.05.01 08:00:00|1||balance|||||0.00|0.00|0.00|3 000.00|3 000.00|"
DEALS = """2024.05.06 10:00:00|2|GBPUSD|buy|in|0.5|1.25000|71|-2.00|-0.25|0.00|0.00|2 997.75|
2024.05.07 12:00:00|3|GBPUSD|sell|out|0.5|1.25400|72|-2.00|-0.25|-1.50|200.00|3 194.00|[tp 1.25400]
2024.05.07 23:59:59|4||daily commission|||||0.00|0.00|0.00|-3.00|3 191.00|
2024.05.08 09:00:00|5||credit|||||0.00|0.00|0.00|500.00|3 191.00|
2024.05.08 09:30:00|6||dividend|||||0.00|0.00|0.00|0.75|3 191.75|
||||||||-4.00|-0.50|-1.50|3 197.75|3 191.75|
Open Positions
Time|Position|Symbol|Type|Volume|Price|S / L|T / P|Market Price|Swap|Profit|Comment
2024.05.09 10:00:00|75|GBPUSD|sell|0.1|1.25000|||1.25100|0.00|-10.00|
Balance:|||3 191.75|||Free Margin:|||3 000.00"""


def cells(text):
    return [line.split("|") for line in text.splitlines()]


def save_page(path, text, hidden=""):
    rows = ("".join(f"<td>{cell}</td>" + hidden * (at == 7) for at, cell in enumerate(row)) for row in cells(text))
    path.write_text("<html><table>\n" + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table></html>", "utf-16")
    return path


def save_history_page(path, text):
    return save_page(path, text, '<td class="hidden">Cost</td>')


def save_sheet(path, text):
    book = openpyxl.Workbook()
    for row in cells(text):
        book.active.append([float(cell) if cell.lstrip("-").replace(".", "", 1).isdigit() else cell for cell in row])
    book.save(path)
    return path


def save_utf16_sheet(path, text):
    with zipfile.ZipFile(save_sheet(path.with_name("plain"), text)) as plain, zipfile.ZipFile(path, "w") as wide:
        for name in plain.namelist():
            part = plain.read(name).decode().rpartition("?>")[2].lstrip()
            wide.writestr(name, f'<?xml version="1.0" encoding="UTF-16"?>{part}'.encode("utf-16"))
    return path


@pytest.mark.parametrize("deposit", [[DEPOSIT], []])
@pytest.mark.parametrize("language", TITLES)
@pytest.mark.parametrize("save", [save_history_page, save_sheet, save_utf16_sheet])
def test_an_accounts_history(tmp_path, save, language, deposit):
    m = read_deal_list(save(tmp_path / "report", "\n".join([ABOVE, TITLES[language], *deposit, DEALS]))).metrics
    assert (m.initial_deposit, m.total_net_profit, m.final_balance, m.total_trades) == (3_000, 191.75, 3_191.75, 1)
    assert (m.total_commission, m.total_swap, m.maximal_holding_time) == (-7.5, -0.75, timedelta(hours=26))


PYTHON = """
,ticket,order,time,time_msc,type,entry,magic,position_id,reason,volume,price,commission,swap,profit,fee,symbol
0,1,0,1714550400,0,2,0,0,0,0,0.0,0.0,0,0,3000,0,
1,2,7,1714989600,0,1,0,0,7,3,0.2,1.25,-1,0,0,0,GBPUSD
2,3,8,1714993200,0,1,0,0,8,3,0.2,1.251,-1,0,0,0,GBPUSD
3,4,9,1714996800,0,0,1,0,8,4,0.2,1.253,-1,0,-40,0,GBPUSD
4,5,10,1715004000,0,0,1,0,7,5,0.2,1.247,-1,0,60,0,GBPUSD
"""


def test_the_python_packages_codes(tmp_path):
    (path := tmp_path / "deals.csv").write_text(PYTHON)
    listed = read_deal_list(path)
    m = listed.metrics
    assert (m.initial_deposit, m.total_net_profit, m.short_trades, m.long_trades) == (3_000, 16, 2, 0)
    assert (m.shortest_holding_time, m.maximal_holding_time) == (timedelta(hours=1), timedelta(hours=4))
    assert listed.deals.details.reason.tolist() == ["order", "order", "stop", "target"]


def test_the_python_packages_dataframe(tmp_path):
    (path := tmp_path / "deals.csv").write_text(PYTHON)
    frame = pd.read_csv(path).assign(time=lambda deals: pd.to_datetime(deals.time, unit="s"))
    assert read_deal_list(frame).metrics == read_deal_list(path).metrics


def test_codes_from_anywhere_else_are_not_guessed(tmp_path):
    (path := tmp_path / "deals.csv").write_text(PYTHON.replace("position_id", "mine"))
    with pytest.raises(TradesimError, match="line 3: the type '2' must be"):
        read_deal_list(path)


TESTER = """Символ|GBPUSD (Great Britain Pound vs US Dollar)
№|Время|Тип|Ордер|Объём|Цена|S / L|T / P|Прибыль|Баланс
1|2024.05.06 09:00|sell limit|1|0.30|1.25000|0|0||
2|2024.05.06 10:00|sell|1|0.30|1.25000|0|0||
3|2024.05.06 10:30|modify|1|0.30|1.25000|1.25200|0||
4|2024.05.06 11:00|close|1|0.10|1.24900|1.25200|0|10.00|2010.00
5|2024.05.06 11:00|sell|2|0.20|1.25000|1.25200|0||
6|2024.05.06 12:00|buy stop|3|0.10|1.26000|0|0||
7|2024.05.06 13:00|s/l|2|0.20|1.25200|1.25200|0|-40.00|1970.00
8|2024.05.06 14:00|delete|3|0.10|1.26000|0|0||
9|2024.05.06 15:00|buy|4|0.10|1.25000|0|0||
10|2024.05.06 17:00|close at stop|4|0.10|1.25500|0|0|50.00|2020.00"""


def test_metatrader_4s_tester_with_pending_orders_and_a_partial_close(tmp_path):
    listed = read_deal_list(save_page(tmp_path / "test.htm", TESTER))
    m = listed.metrics
    assert (m.initial_deposit, m.total_net_profit, m.short_trades, m.long_trades, m.round_trips) == (2_000, 20, 2, 1, 2)
    assert (m.maximal_holding_time, listed.symbols) == (timedelta(hours=3), ["GBPUSD"])
    assert not any("still open" in note for note in listed.notes)


def test_metatrader_4s_tester_with_a_row_missing_is_refused(tmp_path):
    with pytest.raises(TradesimError, match="closes order 4, which no row opens"):
        read_deal_list(save_page(tmp_path / "test.htm", TESTER.replace("buy|4", "modify|4")))


STATEMENT = """Ticket|Open Time|Type|Size|Item|Price|S / L|T / P|Close Time|Price|Commission|Taxes|Swap|Profit
14|2024.05.06 11:00:00|sell|0.10|gbpusd|1.25100|0|0|2024.05.06 12:00:00|1.25300|-0.70|0.00|0.00|-20.00
13|2024.05.06 10:30:00|buy limit|0.10|gbpusd|1.20000|0|0|2024.05.06 10:45:00|1.25000|cancelled
12|2024.05.06 10:00:00|buy|0.50|gbpusd|1.25000|0|0|2024.05.07 12:00:00|1.25400|-3.50|-0.10|-1.50|200.00
11|2024.05.01 08:00:00|balance|Deposit||||||||||3 000.00
Open Trades:
15|2024.05.08 10:00:00|buy|0.10|gbpusd|1.25000|0|0||1.26000|-0.70|0.00|0.00|100.00"""


def test_metatrader_4s_account_statement(tmp_path):
    listed = read_deal_list(save_page(tmp_path / "Statement.htm", STATEMENT))
    m = listed.metrics
    assert (m.initial_deposit, m.total_net_profit, m.total_trades, m.total_commission) == (3_000, 174.2, 2, -4.3)
    assert "still open" in listed.notes[0]
