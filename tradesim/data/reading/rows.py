"""From cells to rows of numbers: which rows are bars, and which are too bad to keep."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tradesim.base.arrays import Flags, Floats, Ints
from tradesim.base.errors import TradesimError
from tradesim.base.text import counted
from tradesim.data.bars import Remark, format_time
from tradesim.data.reading.columns import PRICES, VOLUMES
from tradesim.data.reading.layout import EXTRA, looks_like_a_bar
from tradesim.data.reading.numbers import has_digits, read_numbers
from tradesim.data.reading.stamps import why_unread
from tradesim.data.reading.table import TEXT_MEANINGS, Table

SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|average|mean|highest)\b")
BAD_SHARE = 0.02
"""So many of a file's rows may be bad, and two in any file."""
_MOST_CAUSES, _MOST_LISTED, _MOST_NUMBERED = 1_000, 10, 100
_LARGEST = 1e15


@dataclass(eq=False)
class Rows:
    """The bars while they are being mended. Each remembers its place in the table, for messages."""

    table: Table
    index: Ints
    values: dict[str, Floats]
    time: Ints
    utc_time: Ints | None
    repairs: list[str]
    bad: dict[int, str] = field(default_factory=dict)
    """Why each bad row was left out, by its line."""
    negative_lines: list[int] = field(default_factory=list)
    """Those of the bad rows that are real trading below zero."""

    def __len__(self) -> int:
        return len(self.index)

    def keep(self, which: Flags | Ints) -> None:
        self.index, self.time = self.index[which], self.time[which]
        self.utc_time = None if self.utc_time is None else self.utc_time[which]
        self.values = {meaning: values[which] for meaning, values in self.values.items()}

    def drop(self, unwanted: Flags, noun: str) -> None:
        if count := int(np.count_nonzero(unwanted)):
            self.keep(~unwanted)
            self.repairs.append(f"left out {counted(count, noun)}")

    def drop_bad(self, bad: Flags, cause: Callable[[int], str]) -> None:
        """Leave these rows out. ``cause`` says what is wrong with the row at a position."""
        if bad.any():
            lines = self.table.lines[self.index[bad]].tolist()
            self.bad |= dict.fromkeys(lines, "it is one of many bad rows")
            self.bad |= zip(lines, map(cause, np.flatnonzero(bad)[:_MOST_CAUSES].tolist()), strict=False)
            self.keep(~bad)
        if self.bad and len(self) < 2:
            raise self.table.grid.error(min(self.bad), f"{self.bad[min(self.bad)]}. Fewer than two good rows are left.")

    def error(self, position: int | np.integer, cause: str) -> TradesimError:
        return self.table.error(self.index[position], cause)

    def prices(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.values["open"], self.values["high"], self.values["low"], self.values["close"]


def read_values(table: Table, titles: dict[str, str]) -> tuple[dict[str, Floats], Flags]:
    """Return every numeric column, and which rows are bars: not empty rows, repeated headers or totals."""
    values = read_numbers(table, [meaning for meaning in table.columns if meaning not in TEXT_MEANINGS], PRICES)
    is_bar = ~np.isnan(values["close"])
    if titles.get("stamp") == "ts_event" and (values["close"][is_bar] >= 1e6).all():
        values |= {price: values[price] / 1e9 for price in PRICES}  # Databento counts in billionths.
    if not is_bar.all():
        is_bar = np.any([has_digits(table, price) for price in PRICES], axis=0)
    for row in range(len(is_bar))[-5:]:
        is_bar[row] &= not SUMMARY.match(table.cell("stamp", row))
    if not is_bar.any():
        raise TradesimError(f"{table.grid.name} holds no bars: no row has prices.")
    return values, is_bar


def take_extra(table: Table, values: dict[str, Floats], is_bar: Flags) -> dict[str, Floats]:
    """Take the columns that the user asked for out of ``values``, and return them by title, with NaN for a blank."""
    extra = {name.removeprefix(EXTRA): values.pop(name) for name in list(values) if name.startswith(EXTRA)}
    for title, column in extra.items():
        if (unread := is_bar & np.isnan(column) & has_digits(table, EXTRA + title)).any():
            row = unread.argmax()
            raise table.error(row, f"the {title} {table.cell(EXTRA + title, row)!r} is not a number.")
        if np.isnan(column[is_bar]).all():
            raise TradesimError(f"The column {title!r} of {table.grid.name} holds no numbers.")
    return extra


def check_cells(rows: Rows, is_bar: Flags, undated: Flags) -> None:
    """Leave out what is no bar, and rows with a cell that cannot be used. Leave one column of volume."""
    table = rows.table
    for line, cells in table.ragged:
        if cells and (looks_like_a_bar(cells) or cells[0][:1].isdigit()) and not SUMMARY.match(cells[0]):
            rows.bad[line] = f"it has {counted(len(cells), 'field')}, unlike the other lines"
    if skipped := len(table.ragged) - len(rows.bad) + int(np.count_nonzero(~is_bar)):
        rows.keep(is_bar)
        rows.repairs.append(f"left out {counted(skipped, 'row')} that had no prices")
    rows.drop_bad(undated[rows.index], lambda at: why_unread(table, rows.index[at]))
    for meaning in rows.values.keys() - PRICES:
        if np.isnan(rows.values[meaning][0]) and not has_digits(table, meaning).any():
            del rows.values[meaning]
    _choose_volume(rows)
    open_, high, low, close = rows.prices()
    if not low.min() > 0:
        lesser = np.minimum(open_, close)
        real = (lesser < 0) & (low <= lesser) & (high >= np.maximum(open_, close)) & (high > low)
        rows.negative_lines = table.lines[rows.index[real]].tolist()
    for meaning in [meaning for meaning in rows.values if meaning != "adj_close"]:
        _check_column(rows, meaning)
    volumes = [rows.values.pop(meaning) for meaning in VOLUMES if meaning in rows.values]
    rows.values["volume"] = sum(volumes[1:], volumes[0]) if volumes else np.zeros(len(rows))


def _check_column(rows: Rows, meaning: str) -> None:
    values = rows.values[meaning]
    least = 0 if meaning in (*VOLUMES, "spread") else 1 / _LARGEST
    most = _LARGEST**2 if meaning in VOLUMES else _LARGEST

    def cause(at: int) -> str:
        cell = rows.table.cell(meaning, rows.index[at])
        too_small = "is below zero" if values[at] < 0 else "is not above zero"
        fault = "is not a number" if np.isnan(values[at]) else "is far too large" if values[at] > 1 else too_small
        return f"the {meaning.replace('_', ' ')} " + (f"{cell!r} {fault}" if cell else "is blank or not a number")

    if not least <= values.min() <= values.max() < most:
        rows.drop_bad(~((values >= least) & (values < most)), cause)


def _choose_volume(rows: Rows) -> None:
    """Keep the first kind of volume that is recorded, and not 0 or -1 throughout. TradeStation splits it in two."""
    recorded = [meaning for meaning in VOLUMES if meaning in rows.values and not (rows.values[meaning] <= 0).all()]
    chosen = recorded[:2] if recorded[:2] == ["up_volume", "down_volume"] else recorded[:1]
    for meaning in VOLUMES:
        if meaning not in chosen:
            rows.values.pop(meaning, None)
        elif (blank := np.isnan(rows.values[meaning])).any():
            blank &= ~has_digits(rows.table, meaning)[rows.index]
            rows.values[meaning][blank] = 0
            if blank.any():
                rows.repairs.append(f"took {counted(int(blank.sum()), 'blank volume')} as 0")


def list_bad_rows(rows: Rows) -> list[str]:
    noun, lines = rows.table.grid.row_noun, sorted(rows.bad)
    listed = [f"left out {noun} {line}: {rows.bad[line]}" for line in lines[:_MOST_LISTED]]
    if others := lines[_MOST_LISTED:]:
        numbers = ", ".join(map(str, others[:_MOST_NUMBERED])) + (", ..." if others[_MOST_NUMBERED:] else "")
        listed.append(f"left out {counted(len(others), 'more bad row')}: {noun} {numbers}")
    return listed


def barred_stretches(rows: Rows, timeframe_seconds: int, *, refuse: bool) -> list[Remark]:
    """Return the stretches that no test may touch, or ``refuse`` a file with too many bad rows."""
    grid, barred = rows.table.grid, []
    if len(rows.bad) > max(2, BAD_SHARE * len(rows.table.lines)):
        lines = np.sort(list(rows.bad))
        many = f"{len(lines):,} rows are bad, and at most {BAD_SHARE:.0%} are left out. Mend or delete them"
        if refuse:
            raise grid.error(lines[0], f"{rows.bad[lines[0]]}. {many}.")
        stretches = np.split(lines, np.flatnonzero(np.diff(lines) > 1 / BAD_SHARE) + 1)
        barred = [(each[0], each[-1], many) for each in stretches if len(each) > 2]
    barred += [
        (line, line, "Leaving it out would hide a real fall: use other bars")
        for line in rows.negative_lines[:_MOST_CAUSES]
    ]
    if not barred:
        return []
    kept = rows.table.lines[rows.index]
    order, remarks = np.argsort(kept), []
    for first, last, advice in barred:
        before, after = np.searchsorted(kept, [first, last], sorter=order) - [1, 0]
        start, end = np.sort(rows.time[order[np.clip([before, after], 0, len(order) - 1)]]).tolist()
        dates = f"{format_time(start)} to {format_time(end)}"
        text = str(grid.error(first, f"{rows.bad[first]}. {advice}, or keep --from and --to clear of {dates}."))
        # It lies between the good bars around it. At an end of the file it takes in the nearest one.
        if before >= 0 and after < len(order):
            start, end = start + timeframe_seconds, end - 1
        remarks.append(Remark(text, start, end, stops=True))
    return remarks
