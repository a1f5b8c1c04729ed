"""From cells to rows of numbers: which rows are bars, and whether each cell can be used."""

import re
from dataclasses import dataclass, field

import numpy as np

from tradesim.arrays import Flags, Floats, Ints
from tradesim.errors import TradesimError
from tradesim.market.reading.columns import PRICES, TEXT_MEANINGS, VOLUMES
from tradesim.market.reading.extra_columns import PREFIX
from tradesim.market.reading.numbers import has_digits, read_numbers
from tradesim.market.reading.table import Table
from tradesim.text import counted

_SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|average|mean|highest)\b.*")
_LARGEST = 1e15


@dataclass(eq=False)
class Rows:
    """The bars while they are being mended. Each remembers its place in the table, for messages."""

    table: Table
    index: Ints
    values: dict[str, Floats]
    time: Ints
    utc_time: Ints | None = None
    repairs: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.index)

    def keep(self, which: Flags | Ints) -> None:
        self.index, self.time = self.index[which], self.time[which]
        self.utc_time = None if self.utc_time is None else self.utc_time[which]
        for meaning in self.values:
            self.values[meaning] = self.values[meaning][which]

    def drop(self, unwanted: Flags, noun: str, plural: str | None = None) -> None:
        if count := int(np.count_nonzero(unwanted)):
            self.keep(~unwanted)
            self.repairs.append(f"left out {counted(count, noun, plural)}")

    def error(self, position: int | np.integer, cause: str) -> TradesimError:
        return self.table.error(int(self.index[position]), cause)

    def prices(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.values["open"], self.values["high"], self.values["low"], self.values["close"]


def read_values(table: Table) -> tuple[dict[str, Floats], Flags]:
    """Every numeric column, and which rows are bars: not empty rows, repeated headers or totals."""
    own = [meaning for meaning in table.columns if not meaning.startswith(PREFIX)]
    values = read_numbers(table, [meaning for meaning in own if meaning not in TEXT_MEANINGS])
    is_bar = ~np.isnan(values["close"])
    if not is_bar.all():
        for price in PRICES:
            is_bar |= has_digits(table, price)
    for row in range(len(is_bar))[-5:]:
        is_bar[row] &= not _SUMMARY.fullmatch(table.cell("stamp", row))
    if not is_bar.any():
        raise TradesimError(f"{table.name} holds no bars: no row has prices.")
    return values, is_bar


def check_cells(rows: Rows) -> None:
    """Refuse a price that is missing or not above zero, and leave one column of volume."""
    for meaning in [meaning for meaning in rows.values if meaning not in PRICES]:
        if np.isnan(rows.values[meaning][0]) and not has_digits(rows.table, meaning).any():
            del rows.values[meaning]
    _choose_volume(rows)
    faults = []
    for meaning, values in rows.values.items():
        least = 0 if meaning in (*VOLUMES, "spread") else 1 / _LARGEST
        most = _LARGEST**2 if meaning in VOLUMES else _LARGEST
        if not least <= values.min() <= values.max() < most:
            faults.append((int(((values >= least) & (values < most)).argmin()), meaning))
    if faults:
        position, meaning = min(faults, key=lambda fault: fault[0])
        cell, value = rows.table.cell(meaning, int(rows.index[position])), rows.values[meaning][position]
        too_small = "is below zero" if value < 0 else "is not above zero"
        fault = "is not a number" if np.isnan(value) else "is far too large" if value > 1 else too_small
        cause = f"{cell!r} {fault}" if cell else "is blank or not a number"
        raise rows.error(position, f"the {meaning.replace('_', ' ')} {cause}. Mend or delete that row.")
    volumes = [rows.values.pop(meaning) for meaning in VOLUMES if meaning in rows.values]
    rows.values["volume"] = sum(volumes[1:], volumes[0]) if volumes else np.zeros(len(rows))


def _choose_volume(rows: Rows) -> None:
    """Keep the first kind of volume that is recorded. TradeStation splits it into up and down."""
    recorded = [meaning for meaning in VOLUMES if meaning in rows.values and (rows.values[meaning] != 0).any()]
    chosen = recorded[:2] if recorded[:2] == ["up_volume", "down_volume"] else recorded[:1]
    for meaning in VOLUMES:
        if meaning not in chosen:
            rows.values.pop(meaning, None)
        elif (blank := np.isnan(rows.values[meaning])).any():
            blank &= ~has_digits(rows.table, meaning)[rows.index]
            rows.values[meaning][blank] = 0
            rows.repairs.append(f"took {counted(int(blank.sum()), 'blank volume')} as 0")
