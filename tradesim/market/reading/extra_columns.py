"""Columns beyond the bars themselves, which are read only when asked for."""

from collections.abc import Sequence

import numpy as np

from tradesim.arrays import Floats, Ints
from tradesim.errors import TradesimError
from tradesim.market.reading.numbers import has_digits, read_numbers
from tradesim.market.reading.table import Table, shortened
from tradesim.settings import suggestion

PREFIX = "extra "
"""Before a title, it makes a meaning that no other column has."""


def extra_positions(name: str, titles: list[str], wanted: Sequence[str]) -> dict[str, int]:
    for title in wanted:
        if titles.count(title) > 1:
            raise TradesimError(f"{name} has several columns called {title!r}.")
        if title not in titles:
            hint = shortened(suggestion(title, titles), 200) if any(titles) else "It has no header."
            raise TradesimError(f"{name} has no column {title!r}. {hint}")
    return {PREFIX + title: titles.index(title) for title in wanted}


def read_extra(table: Table, rows: Ints) -> dict[str, Floats]:
    """By title, with NaN for a blank."""
    meanings, extra = [meaning for meaning in table.columns if meaning.startswith(PREFIX)], {}
    for meaning in meanings:
        title = meaning.removeprefix(PREFIX)
        values = read_numbers(table, ["close", meaning])[meaning][rows]  # The prices settle the decimal mark.
        if len(unread := rows[np.isnan(values) & has_digits(table, meaning)[rows]]):
            raise table.error(int(unread[0]), f"the {title} {table.cell(meaning, unread[0])!r} is not a number.")
        if np.isnan(values).all():
            raise TradesimError(f"The column {title!r} of {table.name} holds no numbers.")
        extra[title] = values
    return extra
