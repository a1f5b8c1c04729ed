"""Numbers as people write them: 1,234.5, 1.234,5, $1 234.50, 12.3K."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tradesim.arrays import Flags, Floats
from tradesim.market.reading.table import Column, Table, to_flags, to_numpy

_ORNAMENT = "[ \t\u00a0\u202f\u2009'\u2019$€£¥₹\"]"
_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+|[KMB])?")
_MULTIPLES = {"K": "e3", "M": "e6", "B": "e9"}
# Cells that can only be read one way. 1,234 is not among them.
_SURE_DECIMAL = (
    r"^[+-]?(\d*{0}(\d\d?|\d{{4,}})|(0|\d{{4,}})?{0}\d+|[\d{1}]+{1}\d{{3}}{0}\d+|\d+({1}\d{{3}}){{2,}})([eE].*)?$"
)


@lru_cache(maxsize=4_096)
def is_number(cell: str) -> bool:
    """Whether a cell is a number in any spelling."""
    if len(cell) > 40 or re.search(r"\d \d{1,2}(\D|$)|\d \d{4}", cell):
        return False
    bare = re.sub(_ORNAMENT, "", cell)
    return _NUMBER.fullmatch(bare) is not None and not re.search(r"([.,])(\d{0,2}|\d{4,})\1|[.,]\d{4,}[.,]", bare)


def rough_number(cell: str) -> float:
    """A cell's value if its last mark is the decimal one, or NaN. Good enough to tell columns apart."""
    digits = re.sub(r"\.(?=.*\.)", "", re.sub(_ORNAMENT, "", cell).replace(",", "."))
    try:
        return float(digits)
    except ValueError:
        return np.nan


def read_numbers(table: Table, meanings: list[str]) -> dict[str, Floats]:
    """These columns, with NaN where a cell is no number. One decimal mark holds for the whole file."""
    texts = {
        meaning: pc.replace_substring_regex(table.columns[meaning], _ORNAMENT, "")
        for meaning in meanings
        if pa.types.is_string(table.columns[meaning].type)
    }
    decimal = _decimal_mark(table, texts) if texts else "."
    columns = {meaning: table.columns[meaning] for meaning in meanings}
    columns |= {meaning: _plain(text, decimal) for meaning, text in texts.items()}
    return {
        meaning: to_numpy(column.cast(pa.float64(), safe=False), np.float64, np.nan)
        for meaning, column in columns.items()
    }


def has_digits(table: Table, meaning: str) -> Flags:
    """Which cells try to be a number, as opposed to a blank, ``null``, ``#N/A`` or a dash."""
    column = table.columns[meaning]
    return to_flags(pc.match_substring_regex(column.cast(pa.string()), r"\p{Nd}"))


def _decimal_mark(table: Table, texts: dict[str, Column]) -> str:
    prices = [text for meaning, text in texts.items() if meaning in ("open", "high", "low", "close")]
    if not prices:
        return "."

    def count(pattern: str, columns: list[Column]) -> int:
        return sum(pc.sum(pc.match_substring_regex(column, pattern)).as_py() or 0 for column in columns)

    commas = count(",", prices)
    if commas <= count(r"^[^,]*\.[^,]*$", prices) and not count(r"\.\d{3},", prices):
        return "."
    for columns in (prices, list(texts.values())):
        point, comma = (
            count(_SURE_DECIMAL.format(r"\.", ","), columns),
            count(_SURE_DECIMAL.format(",", r"\."), columns),
        )
        if point or comma:
            return "." if point >= comma else ","
    if table.separator == ";":
        return ","
    meaning = next(meaning for meaning, text in texts.items() if count(",", [text]))
    row = int(to_flags(pc.match_substring(texts[meaning], ",")).argmax())
    raise table.error(
        row,
        f"the comma in {table.cell(meaning, row)!r} could mark decimals or thousands, and no other number settles it. "
        "Save the file with decimal points and no thousands marks.",
    )


def _plain(text: Column, decimal: str) -> Column:
    """Numbers as Python spells them, and null for the rest."""
    thousands = "," if decimal == "." else "."
    mark, group = re.escape(decimal), re.escape(thousands)
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}"
    number = rf"^(?P<number>[+-]?(?:(?:{whole})(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d{{1,3}}|[KMB])?)$"
    text = pc.struct_field(pc.extract_regex(text, number), "number")
    for old, new in {thousands: "", decimal: ".", **_MULTIPLES}.items():
        text = pc.replace_substring(text, old, new)
    return text
