"""Numbers as people write them, 1,234.5, 1.234,5, $1 234.50, (8.41) or 12.3K, made plain for pyarrow to read."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tradesim.base.arrays import Flags, Floats
from tradesim.data.reading.table import Column, Table, matching, to_numpy

_ORNAMENT = re.compile("[ \t\u00a0\u202f\u2009'\u2019$€£¥₹\"]")
_ROUGH = re.compile(r"[+-]?(\d+(\.\d{3})*(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_MULTIPLES = {"K": "e3", "M": "e6", "B": "e9"}
_NEGATIVE = r"^(?:\((.+)\)|(.+)-|\x{2212}(.+))$"
# Cells that can only be read one way. 1,234 is not among them.
_SURE_DECIMAL = (
    r"^[+-]?(\d*{0}(\d\d?|\d{{4,}})|(0|\d{{4,}})?{0}\d+|[\d{1}]+{1}\d{{3}}{0}\d+|\d+({1}\d{{3}}){{2,}})([eE].*)?$"
)


def rough_number(cell: str) -> float:
    """Return a cell's value if its last mark is the decimal one, or NaN. Good enough to tell columns apart."""
    bare = _bare(cell)
    return float(bare.replace(".", "", max(bare.count(".") - 1, 0))) if _ROUGH.fullmatch(bare) else np.nan


def is_number(cell: str) -> bool:
    return _ROUGH.fullmatch(_bare(cell)) is not None


def _bare(cell: str) -> str:
    return _ORNAMENT.sub("", cell[:40]).replace(",", ".").rstrip("KMB")


def has_digits(table: Table, meaning: str) -> Flags:
    """Return which cells try to be a number, as opposed to a blank, ``null``, ``#N/A`` or a dash."""
    return matching(table.columns[meaning], r"\p{Nd}")


def read_numbers(table: Table, meanings: Collection[str], leading: Collection[str]) -> dict[str, Floats]:
    """Return these columns, with NaN for what is no number. The ``leading`` ones settle the file's decimal mark."""
    columns = {meaning: table.columns[meaning] for meaning in meanings}
    with suppress(pa.ArrowException):
        return {meaning: to_numpy(column, np.float64, np.nan) for meaning, column in columns.items()}
    texts = {
        meaning: pc.replace_substring_regex(column.cast(pa.string()), _ORNAMENT.pattern, "")
        for meaning, column in columns.items()
        if not pa.types.is_floating(column.type)
    }
    decimal = _decimal_mark(table, texts, [text for meaning, text in texts.items() if meaning in leading])
    columns |= {meaning: _plain(text, decimal) for meaning, text in texts.items()}
    return {meaning: to_numpy(column, np.float64, np.nan) for meaning, column in columns.items()}


def _decimal_mark(table: Table, texts: dict[str, Column], leading: list[Column]) -> str:
    def count(pattern: str, columns: Iterable[Column] = leading) -> int:
        return sum(int(matching(column, pattern).sum()) for column in columns)

    if count(",") <= count(r"^[^,]*\.[^,]*$") and not count(r"\.\d{3},"):
        return "."
    for columns in (leading, texts.values()):
        point, comma = (count(_SURE_DECIMAL.format(*marks), columns) for marks in ((r"\.", ","), (",", r"\.")))
        if point or comma:
            return "." if point >= comma else ","
    if table.grid.separator == ";":
        return ","
    meaning = next(meaning for meaning, text in texts.items() if count(",", [text]))
    row = matching(texts[meaning], ",").argmax()
    raise table.error(
        row,
        f"the comma in {table.cell(meaning, row)!r} could mark decimals or thousands, and no other number settles it. "
        "Save the file with decimal points and no thousands marks.",
    )


def _plain(text: Column, decimal: str) -> Column:
    """Return numbers as Python spells them, and null for the rest."""
    thousands = "," if decimal == "." else "."
    if not matching(text, re.escape(thousands)).any():
        with suppress(pa.ArrowInvalid):  # Most columns need no more than this, which is several times faster.
            return pc.replace_substring(text, decimal, ".").cast(pa.float64())
    mark, group = re.escape(decimal), re.escape(thousands)
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}"
    number = rf"^(?P<number>[+-]?(?:(?:{whole})(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d{{1,3}}|[KMB])?)$"
    text = pc.struct_field(pc.extract_regex(pc.replace_substring_regex(text, _NEGATIVE, r"-\1\2\3"), number), 0)
    for old, new in {thousands: "", decimal: ".", **_MULTIPLES}.items():
        text = pc.replace_substring(text, old, new)
    return text
