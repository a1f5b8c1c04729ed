"""Finding the table of bars in a grid: its header, its first row, and the columns to read."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import pyarrow as pa
import pyarrow.compute as pc

from tradesim.base.errors import TradesimError
from tradesim.base.settings import suggestion
from tradesim.data.reading.columns import PRICES, Sample, named_columns, title_meaning, unnamed_columns
from tradesim.data.reading.numbers import is_number
from tradesim.data.reading.stamps import stamp_kind
from tradesim.data.reading.table import DATE_PARTS, TIME_PARTS, Grid, Table, check_limits, shortened, text_column

EXTRA = "extra "
"""Before a title, it makes a meaning that no other column has."""


@dataclass(frozen=True, eq=False)
class Layout:
    table: Table
    titles: dict[str, str]
    """What the file calls the column of each meaning."""
    choices: list[str]
    written_decimals: int | None
    """Decimal places of the first prices, if all are written with the same number."""
    symbol: str | None
    """A symbol named in the header."""


def find_layout(grid: Grid, column_order: Sequence[str], extra: Sequence[str], date_order: str | None) -> Layout:
    """Return the columns of bars. ``column_order`` stands in for the header, and ``extra`` names further columns."""
    numbered = list(itertools.islice(grid.rows(), 120))
    head = [cells for _, cells in numbered]
    check_limits(grid.name, columns=max(map(len, head), default=0))
    # Details above the table, such as "Exported,2024-01-31", have fewer numbers than its rows.
    data = [index for index, row in enumerate(head) if looks_like_a_bar(row, least_numbers=4)]
    data = data or [index for index, row in enumerate(head) if looks_like_a_bar(row)]
    if not data:
        opening = shortened(next((", ".join(row) for row in head if any(row)), ""), 60)
        cause = f"It starts with {opening!r}" if opening else "It is a web page or a spreadsheet with no table"
        raise TradesimError(
            f"{grid.name} holds no bars: no line has a date and prices. {cause}. Bars, not ticks, are needed."
        )
    widths = [len(head[index]) for index in data]
    width = max(widths, key=widths.count)
    sample = Sample(grid, [head[index] for index in data if len(head[index]) == width][:60], date_order)

    header = _header_index(head[: data[0]], width)
    # A damaged first bar must not pass for a title.
    first = data[0]
    while first - 1 > header and (header >= 0 or any(map(stamp_kind, head[first - 1][:1]))):
        first -= 1
    while first < data[0] and not any(is_number(cell) or stamp_kind(cell) for cell in head[first]):
        first += 1
    titles = _aligned(head[header], sample.rows[0]) if header >= 0 else []
    names, symbol = (list(column_order), None) if column_order else _without_symbol(titles)
    untitled = titles and not column_order and any(sample.rows[0][max(len(titles), len(head[header])) :])
    if untitled or len(names) > width:
        namer = "--columns" if column_order else "the header"
        hint = " Decimal commas need another separator, or quotes. Or pass --columns." if untitled else ""
        raise grid.error(numbered[data[0]][0], f"it has {width} fields, but {namer} names {len(names)} columns.{hint}")
    _check_names([name for name in column_order if name.lower() not in ("", "skip", "-", "_", *map(str.lower, extra))])
    padded = names + [""] * (width - len(names))
    positions = named_columns(sample, padded) if names else unnamed_columns(sample)
    for title in extra:
        positions[EXTRA + title] = _extra_position(grid.name, names if title in names else titles[:width], title)
    decimals = {len(re.sub(r"^[^.,]*.?", "", row[positions[price]])) for row in sample.rows for price in PRICES}
    return Layout(
        _with_joined_date(grid.table(first, width, positions)),
        {meaning: padded[position] for meaning, position in positions.items()},
        sample.choices,
        decimals.pop() if len(decimals) == 1 else None,
        symbol or _ticker(head[:first], positions["close"]),
    )


def looks_like_a_bar(row: list[str], least_numbers: int = 1) -> bool:
    numbers = sum(map(is_number, row))
    return len(row) > 1 and (numbers >= 5 or (numbers >= least_numbers and any(map(stamp_kind, row[:12]))))


def _check_names(names: list[str]) -> None:
    """Refuse a name in ``--columns`` that may be mistyped, or that comes twice. Any other is a column to skip."""
    meanings = list(map(title_meaning, names))
    for name, meaning in zip(names, meanings, strict=True):
        if meaning is None and (near := get_close_matches(name.lower(), (*PRICES, "volume", "spread"), 1, 0.8)):
            raise TradesimError(f"--columns names {shortened(name)!r}. Write {near[0]}, or skip to leave it unread.")
        if meaning not in (None, "stamp") and meanings.count(meaning) > 1:
            raise TradesimError(f"--columns names the {meaning} twice. Write skip for the column to leave unread.")


def _header_index(above: list[list[str]], width: int) -> int:
    """Return the row that names most columns, or else the last that has words over all of them, or else -1."""
    scores = [sum(title_meaning(cell) is not None for cell in row) for row in above]
    if scores and max(scores) >= 2:
        return len(scores) - 1 - scores[::-1].index(max(scores))
    for index, row in reversed(list(enumerate(above))):
        words = sum(bool(cell) and not is_number(cell) for cell in row)
        if len(row) == width <= words + 1 and not any(map(stamp_kind, row)):
            return index
    return -1


def _aligned(titles: list[str], row: list[str]) -> list[str]:
    """Return the titles, each over its column and without blank ones at the end."""
    if len(titles) == len(row) - 1 and row[-1] and stamp_kind(row[0]):
        if title_meaning(titles[0]) != "stamp":
            titles = ["", *titles]  # R leaves the column of row names unnamed.
        elif stamp_kind(row[1]) == "time_of_day":
            titles = [titles[0], "time", *titles[1:]]
    while titles and not titles[-1]:
        titles = titles[:-1]
    return titles


def _without_symbol(titles: list[str]) -> tuple[list[str], str | None]:
    """Return titles such as ``AAPL.Open`` or ``Close_EURUSD=X`` without the symbol, and the symbol."""
    if any((title_meaning(title) or "").endswith("high") for title in titles):
        return titles, None
    matches = (re.fullmatch(r"(?i)high[ _.:]+(.+)|(.+?)[ _.:]+high", title[:100]) for title in titles)
    symbols = [match[1] or match[2] for match in matches if match]
    for symbol in map(re.escape, symbols):
        titles = [re.sub(rf"^{symbol}[ _.:]+|[ _.:]+{symbol}$", "", title) for title in titles]
    return titles, symbols[0] if len(symbols) == 1 and re.fullmatch(r"\^?[A-Z][A-Z=./-]+", symbols[0]) else None


def _ticker(rows: list[list[str]], position: int) -> str | None:
    """Return the symbol that yfinance names in a header row of its own, and others in a line of details."""
    for row in rows:
        if len(row) > 1 and title_meaning(row[0]) == "symbol" and title_meaning(row[1]) is None:
            return row[position if position < len(row) and row[position] else 1] or None
    return None


def _extra_position(name: str, titles: list[str], title: str) -> int:
    if titles.count(title) > 1:
        raise TradesimError(f"{name} has several columns called {title!r}.")
    if title not in titles:
        hint = shortened(suggestion(title, titles), 200) if titles else "It has no header."
        raise TradesimError(f"{name} has no column {title!r}. {hint}")
    return titles.index(title)


def _with_joined_date(table: Table) -> Table:
    """Make a date and a time of day from columns of years, months and so on."""
    columns = dict(table.columns)
    for whole, parts, mark in (("stamp", DATE_PARTS, "-"), ("time_of_day", TIME_PARTS, ":")):
        if texts := [pc.utf8_trim_whitespace(columns.pop(part).cast(pa.string())) for part in parts if part in columns]:
            padded = (pc.utf8_lpad(text, 2, "0") for text in texts)
            columns[whole] = pc.binary_join_element_wise(*padded, text_column([mark])[0])
    return replace(table, columns=columns)
