"""Reading a deal list: from the cells of its table to checked deals."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tradesim.arrays import Flags, Floats
from tradesim.market.reading.numbers import read_numbers
from tradesim.market.reading.stamps import read_stamps
from tradesim.reports.deal_table import DealTable, read_deal_table, text_column
from tradesim.reports.ledger import DealList, Ledger, deal_list

KINDS = {"buy": "buy", "sell": "sell", "balance": "balance", "deposit": "balance", "withdrawal": "balance"}
DIRECTIONS = {"in": "in", "out": "out", "outby": "out", "inout": "inout"}
FIGURES = ("volume", "price", "commission", "fee", "swap", "profit", "balance")
LABELS = ("deal", "ticket", "stop", "target")
"""Numbers that no figure is computed from, so a cell that is something else is taken as empty."""
LONGEST_TEXT = 60
LARGEST_VOLUME = 1e10
LARGEST_MONEY = 1e15
# The number reader settles a file's decimal mark from the columns that it knows as prices.
AS_PRICES = {"price": "open", "profit": "high", "balance": "low", "volume": "close"}


def read_deal_list(path: Path, *, deposit: float | None = None, date_order: str | None = None) -> DealList:
    """The deals of a CSV file or of MetaTrader 5's HTML report. Whatever is not certain raises ``TradesimError``."""
    table = read_deal_table(path)
    every_row = np.ones(len(table.lines), dtype=np.bool_)
    kind = _keywords(table, "type", KINDS, every_row)
    is_deal = kind != "balance"
    direction = _keywords(table, "direction", DIRECTIONS, is_deal)
    numbers = _numbers(table, is_deal)
    _require(table, "volume", is_deal & ~(numbers["volume"] > 0), "must be above zero")
    _require(table, "price", is_deal & np.isnan(numbers["price"]), "is missing")
    _require(table, "profit", (direction != "in") & np.isnan(numbers["profit"]), "is missing")
    ledger = Ledger(
        line=table.lines,
        time=read_stamps(table, every_row, date_order).wall_time,
        number=numbers["deal"],
        symbol=_symbols(table),
        kind=kind,
        direction=direction,
        lots=numbers["volume"],
        price=numbers["price"],
        commission=np.nan_to_num(numbers["commission"]) + np.nan_to_num(numbers["fee"]),
        swap=np.nan_to_num(numbers["swap"]),
        profit=np.nan_to_num(numbers["profit"]),
        balance=numbers["balance"],
        ticket=numbers["ticket"],
        stop=numbers["stop"],
        target=numbers["target"],
        reason=_texts(table, "reason"),
    )
    # Balances would show a cost that has no column.
    absent = [cost for cost in ("commission", "swap") if cost not in table.columns and np.isnan(ledger.balance).all()]
    notes = [f"The list has no {cost} column, so the figures include no {cost}." for cost in absent]
    return deal_list(ledger, table.name, deposit, notes)


def _texts(table: DealTable, meaning: str) -> NDArray[np.str_]:
    if meaning not in table.columns:
        return np.full(len(table.lines), "")
    return np.array([text[:LONGEST_TEXT] for text in table.columns[meaning].to_pylist()])


def _symbols(table: DealTable) -> NDArray[np.str_]:
    """One spelling for each symbol, without the apostrophe that keeps a spreadsheet from running it."""
    spellings: dict[str, str] = {}
    names = (name.removeprefix("'") for name in _texts(table, "symbol").tolist())
    return np.array([spellings.setdefault(name.casefold(), name) for name in names])


def _keywords(table: DealTable, meaning: str, known: Mapping[str, str], wanted: Flags) -> NDArray[np.str_]:
    """``In/Out`` and ``DEAL_ENTRY_INOUT`` are both ``inout``."""
    texts, codes = np.unique(_texts(table, meaning), return_inverse=True)
    words = np.array([known.get(re.sub(r"^deal_(type|entry)|[\W_]", "", text.lower()), "") for text in texts])[codes]
    known_words = "buy, sell or balance" if known is KINDS else "in, out, in/out or out by"
    _require(table, meaning, wanted & (words == ""), f"must be {known_words}, or no figure can account for the row")
    return words


def _numbers(table: DealTable, is_deal: Flags) -> dict[str, Floats]:
    """Every numeric column. NaN stands for an empty cell, and for a column that the file lacks."""
    cells = {
        meaning: [_plain_sign(cell) for cell in table.columns[meaning].to_pylist()]
        for meaning in FIGURES + LABELS
        if meaning in table.columns
    }
    columns = {AS_PRICES.get(meaning, meaning): text_column(texts) for meaning, texts in cells.items()}
    read = read_numbers(replace(table, columns=columns), list(columns))
    empty = np.full(len(table.lines), np.nan)
    numbers = {meaning: read.get(AS_PRICES.get(meaning, meaning), empty) for meaning in FIGURES + LABELS}
    for meaning in (meaning for meaning in FIGURES if meaning in cells):
        filled = np.array([bool(cell) for cell in cells[meaning]])
        if meaning in ("volume", "price"):
            filled &= is_deal  # a deposit has neither, however its blank is spelled
        _require(table, meaning, filled & np.isnan(numbers[meaning]), "is not a number")
        too_large = np.abs(numbers[meaning]) > (LARGEST_VOLUME if meaning == "volume" else LARGEST_MONEY)
        _require(table, meaning, too_large, "is far too large")
    return numbers


def _plain_sign(cell: str) -> str:
    """Accountants write a loss as (8.41) or 8.41-, and nothing as a dash; typesetters have their own minus."""
    if cell.startswith("(") and cell.endswith(")"):
        return f"-{cell[1:-1]}"
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if cell == "-":
        return ""
    return f"-{cell[:-1]}" if cell.endswith("-") else cell


def _require(table: DealTable, meaning: str, faulty: Flags, fault: str) -> None:
    if faulty.any():
        row = int(faulty.argmax())
        cell = table.cell(meaning, row)
        raise table.error(row, f"the {meaning} {f'{cell!r} ' if cell else ''}{fault}.")
