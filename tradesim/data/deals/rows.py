"""Reading a deal list: from the cells of its table to checked deals."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from tradesim.base.arrays import Flags, Floats, Ints
from tradesim.data.bars import Source
from tradesim.data.deals.table import read_deal_table
from tradesim.data.deals.words import CODES, DIRECTIONS, KINDS, bare
from tradesim.data.reading.numbers import read_numbers
from tradesim.data.reading.stamps import read_stamps, why_unread
from tradesim.data.reading.table import Table, distinct, matching

FIGURES = ("volume", "price", "commission", "fee", "swap", "profit", "balance")
LABELS = ("deal", "ticket", "position", "stop", "target")
"""Numbers that no figure is computed from, so a cell that is something else is taken as empty."""
LONGEST_TEXT = 60
LARGEST = 1e15


@dataclass(frozen=True, eq=False)
class DealRows:
    """A deal list's rows as read. An empty cell is NaN, but zero for the three kinds of money."""

    line: Ints
    time: Ints
    number: Floats
    symbol: NDArray[np.str_]
    kind: NDArray[np.str_]
    """``buy``, ``sell``, ``balance``, ``credit``, or a ``commission`` or ``swap`` in a row of its own."""
    direction: NDArray[np.str_]
    """``in``, ``out`` or ``inout``, for buys and sells."""
    lots: Floats
    price: Floats
    commission: Floats
    swap: Floats
    profit: Floats
    balance: Floats
    ticket: Floats
    stop: Floats
    target: Floats
    reason: NDArray[np.str_]

    def take(self, rows: Ints | Flags) -> DealRows:
        return DealRows(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def result(self) -> Floats:
        return self.profit + self.swap + self.commission


def read_deal_rows(source: Source, date_order: str | None) -> tuple[DealRows, str, list[str]]:
    """Return the rows of a list or a report, its name, and notes. Whatever is not certain raises ``TradesimError``."""
    table = read_deal_table(source)
    every_row = np.ones(len(table.lines), dtype=np.bool_)
    kind = _keywords(table, "type", KINDS, every_row, "buy, sell, balance or a charge")
    is_deal = np.isin(kind, ("buy", "sell"))
    direction = _keywords(table, "direction", DIRECTIONS, is_deal, "in, out, in/out or out by")
    numbers = _numbers(table, is_deal)
    _require(table, "volume", is_deal & ~(numbers["volume"] > 0), "must be above zero")
    _require(table, "price", is_deal & np.isnan(numbers["price"]), "is missing")
    _require(table, "profit", ~(is_deal & (direction == "in")) & np.isnan(numbers["profit"]), "is missing")
    stamps = read_stamps(table, every_row, date_order)
    if stamps.unread.any():
        raise table.error(stamps.unread.argmax(), f"{why_unread(table, stamps.unread.argmax())}.")
    # A position that is reversed keeps its number, so it is no ticket.
    by_position = "position" in table.columns and "inout" not in direction
    spellings: dict[str, str] = {}
    # An apostrophe keeps a spreadsheet from running a symbol.
    symbols = (unicodedata.normalize("NFKC", name).removeprefix("'") for name in _texts(table, "symbol").tolist())
    listed = DealRows(
        line=table.lines,
        time=stamps.wall_time,
        number=numbers["deal"],
        symbol=np.array([spellings.setdefault(name.casefold().rstrip("."), name) for name in symbols]),
        kind=kind,
        direction=direction,
        lots=numbers["volume"],
        price=numbers["price"],
        commission=np.nan_to_num(numbers["commission"]) + np.nan_to_num(numbers["fee"]),
        swap=np.nan_to_num(numbers["swap"]),
        profit=np.nan_to_num(numbers["profit"]),
        balance=numbers["balance"],
        ticket=numbers["position" if by_position else "ticket"],
        stop=numbers["stop"],
        target=numbers["target"],
        reason=_texts(table, "reason"),
    )
    # Balances would show a cost that has no column.
    absent = [cost for cost in ("commission", "swap") if cost not in table.columns and np.isnan(listed.balance).all()]
    notes = [f"The list has no {cost} column, so the figures include no {cost}." for cost in absent]
    return listed, table.grid.name, [*table.notes, *notes]


def _texts(table: Table, meaning: str) -> NDArray[np.str_]:
    if meaning not in table.columns:
        return np.full(len(table.lines), "")
    texts, codes = distinct(table.columns[meaning], np.ones(len(table.lines), np.bool_))
    # Only beside the Python package's position_id is it certain what a number stands for.
    words = CODES.get(meaning, "").split() if "position" in table.columns else []
    coded = {str(code): word for code, word in enumerate(words)}
    return np.array([coded.get(text.removesuffix(".0"), text[:LONGEST_TEXT]) for text in texts])[codes]


def _keywords(table: Table, meaning: str, known: Mapping[str, str], wanted: Flags, listed: str) -> NDArray[np.str_]:
    texts, codes = np.unique(_texts(table, meaning), return_inverse=True)
    words = np.array([known.get(bare(text), "") for text in texts])[codes]
    _require(table, meaning, wanted & (words == ""), f"must be {listed}, or no figure can account for the row")
    return words


def _numbers(table: Table, is_deal: Flags) -> dict[str, Floats]:
    """Return every numeric column. NaN stands for an empty cell, and for a column that the file lacks."""
    numbers = read_numbers(table, [meaning for meaning in FIGURES + LABELS if meaning in table.columns], FIGURES)
    for meaning in (meaning for meaning in FIGURES if meaning in numbers):
        filled = ~matching(table.columns[meaning], r"^[-\x{2212}]?$")
        if meaning in ("volume", "price"):
            filled &= is_deal  # a deposit has neither, however its blank is spelled
        _require(table, meaning, filled & np.isnan(numbers[meaning]), "is not a number")
        _require(table, meaning, np.abs(numbers[meaning]) > LARGEST, "is far too large")
    return dict.fromkeys(FIGURES + LABELS, np.full(len(table.lines), np.nan)) | numbers


def _require(table: Table, meaning: str, faulty: Flags, fault: str) -> None:
    if faulty.any():
        cell = table.cell(meaning, faulty.argmax())
        raise table.error(faulty.argmax(), f"the {meaning} {f'{cell!r} ' if cell else ''}{fault}.")
