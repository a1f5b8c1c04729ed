"""From a file of any kind to its grid of cells. Bars and deals are both read through here."""

import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes

from tradesim.base.errors import TradesimError
from tradesim.data.bars import Source
from tradesim.data.reading.delimited import HEAD_BYTES, text_grid
from tradesim.data.reading.frames import arrow_grid, frame_grid
from tradesim.data.reading.table import Grid, check_limits, shortened

_TERMINAL_FILE = "is MetaTrader's own history file. Export the bars as CSV (View > Symbols > Bars, or History Center)."
_REFUSED_SUFFIXES = {
    **dict.fromkeys((".hst", ".hcc", ".hc", ".fxt", ".tkc"), _TERMINAL_FILE),
    **dict.fromkeys((".rar", ".7z", ".tar", ".tgz", ".bz2", ".xz", ".zst"), "is an archive. Unpack it first."),
}
_KINDS = "Give a CSV, xlsx, Parquet or Feather file, or MetaTrader's HTML report."
_DAMAGED = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)


def read_grid(source: Source, most_bytes: int | None = None) -> Grid:
    """Return the cells of a DataFrame, or of a file, whose kind is told by its first bytes."""
    if not isinstance(source, str | os.PathLike):
        return frame_grid(source)
    path = Path(source).expanduser()
    name = path.name
    try:
        if not path.is_file():
            raise TradesimError(f"{path} {'is not a file' if path.exists() else 'does not exist'}. {_KINDS}")
        if path.suffix.lower() in _REFUSED_SUFFIXES:
            raise TradesimError(f"{name} {_REFUSED_SUFFIXES[path.suffix.lower()]}")
        check_limits(name, size=path.stat().st_size, most_bytes=most_bytes)
        with path.open("rb") as file:
            signature = file.read(4)
        if signature in (b"PAR1", b"ARRO", b"FEA1"):
            return arrow_grid(path, is_parquet=signature == b"PAR1")
        if signature == b"\xd0\xcf\x11\xe0":
            return _sheet_grid(name, path.read_bytes())
        if signature in (b"PK\x03\x04", b"PK\x05\x06"):
            return _zip_grid(path, most_bytes)
        if signature[:2] == b"\x1f\x8b":
            return _decoded_grid(name, _gunzipped(path, most_bytes))
        return _decoded_grid(name, np.fromfile(path, "B").data)  # Three times as fast as Python fills bytes.
    except (*_DAMAGED, pa.ArrowException) as error:
        raise TradesimError(f"Cannot read {name}: it is damaged, cut short or encrypted.") from error
    except OSError as error:
        raise TradesimError(f"Cannot read {path}: {error.strerror or error}.") from error


def _gunzipped(path: Path, most_bytes: int | None) -> memoryview:
    with gzip.open(path) as file:
        while file.read(1 << 22):  # Measured before it is kept: a gzip file does not state its size.
            check_limits(path.name, size=file.tell(), most_bytes=most_bytes)
        file.seek(0)
        return memoryview(file.read())


def _zip_grid(path: Path, most_bytes: int | None) -> Grid:
    with zipfile.ZipFile(path) as archive:
        check_limits(path.name, size=sum(member.file_size for member in archive.infolist()), most_bytes=most_bytes)
        names = [name for name in archive.namelist() if name[-1:] != "/" and PurePosixPath(name).name[:1] != "."]
        if {"[Content_Types].xml", "mimetype"} & set(names):
            return _sheet_grid(path.name, _in_utf8(archive))
        # HistData packs a text report beside the bars.
        names = [name for name in names if name.lower().endswith(".csv")] or names
        if len(names) != 1:
            raise TradesimError(f"{path.name} holds {len(names):,} files. Unpack it and give one of them.")
        return _decoded_grid(path.name, memoryview(archive.read(names[0])))


def _decoded_grid(name: str, content: memoryview) -> Grid:
    # Whole lines, and in UTF-16 whole characters.
    head = bytes(content[:HEAD_BYTES])
    end = head.rfind(b"\n") if len(content) > HEAD_BYTES else -1
    text = from_bytes(head[: end + end % 2] if end > 0 else head).best()
    if text is None or not (opening := str(text).strip()):
        raise TradesimError(f"{name} is {'not text' if text is None else 'empty'}. {_KINDS}")
    if re.match(r'[\[{]\s*[\[{"]', opening):
        raise TradesimError(f"{name} is JSON. {_KINDS}")
    if text.encoding not in ("ascii", "utf_8"):
        content = memoryview(str(content, text.encoding, "replace").encode(errors="replace"))
    if re.search(r"(?i)<(html|table|!doctype)\b", opening[:10_000]):
        return _page_grid(name, bytes(content))
    return text_grid(name, content)


def _page_grid(name: str, content: bytes) -> Grid:
    """Return the rows of all tables as a browser shows them. A cell that spans columns is followed by empty ones."""
    from lxml import etree

    if (small := content.lower()).rfind(b"<tr") > small.rfind(b"</table"):
        raise TradesimError(f"{name} is cut short: its last table has no end. Save it again.")
    page = etree.fromstring(content, etree.HTMLParser(encoding="utf-8"))
    rows: list[tuple[Any, list[str]]] = []
    for row in () if page is None else page.iter("tr"):
        cells = []
        for cell in row.iterchildren("td", "th"):
            if cell.get("class") != "hidden":
                span = cell.get("colspan", "1")
                cells.append(etree.tostring(cell, method="text", encoding="unicode", with_tail=False).strip())
                cells += [""] * (int(span) - 1 if re.fullmatch(r"\d\d?", span) else 0)
        rows.append((row.sourceline or 0, cells))
    return Grid(name, rows)


def _in_utf8(archive: zipfile.ZipFile) -> bytes:
    """Return a spreadsheet with its parts in UTF-8. The format allows UTF-16 too, which calamine cannot read."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            part = archive.read(name)
            is_wide = part[:2] in (b"\xff\xfe", b"\xfe\xff")
            copy.writestr(name, re.sub(r"^<\?xml.*?>", "", part.decode("utf-16")) if is_wide else part)
    return packed.getvalue()


def _sheet_grid(name: str, content: bytes) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names]
    except CalamineError as error:
        raise TradesimError(f"Cannot read the spreadsheet {name}: it is damaged or encrypted.") from error
    sheets = [sheet for sheet in sheets if sheet.width >= 5]
    if len(sheets) > 1:
        listed = shortened(", ".join(sheet.name for sheet in sheets), 80)
        raise TradesimError(f"{name} has tables on several sheets ({listed}). Save the one to read by itself.")
    values = sheets[0].to_python(skip_empty_area=False) if sheets else []
    rows = [
        [repr(cell).removesuffix(".0") if type(cell) is float else str(cell).strip() for cell in row] for row in values
    ]
    return Grid(name, list(enumerate(rows, 1)), row_noun="row")
