"""From a path to a table: opening, unpacking, and refusing what is no bar file."""

import gzip
import lzma
import zipfile
import zlib
from collections.abc import Sequence
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
from charset_normalizer import from_bytes

from tradesim.errors import TradesimError
from tradesim.market.reading import limits
from tradesim.market.reading.delimited import HEAD_BYTES, Content, read_delimited
from tradesim.market.reading.frames import read_parquet
from tradesim.market.reading.table import Table

_SPREADSHEET = "is a spreadsheet. Save the sheet as CSV."
_TERMINAL_FILE = "is MetaTrader's own history file. Export the bars as CSV (View > Symbols > Bars, or History Center)."
_REFUSED_SUFFIXES = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".ods", ".numbers"), _SPREADSHEET),
    **dict.fromkeys((".hst", ".hcc", ".hc", ".fxt", ".tkc"), _TERMINAL_FILE),
    **dict.fromkeys((".rar", ".7z", ".tar", ".tgz", ".bz2", ".xz", ".zst"), "is an archive. Unpack it first."),
}
_DAMAGED = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)


def read_file(path: Path, extra: Sequence[str] = ()) -> Table:
    """The table in a CSV or Parquet file, or in a zipped CSV."""
    name = path.name or str(path)
    try:
        if not path.is_file():
            cause = "is not a file" if path.exists() else "does not exist"
            raise TradesimError(f"{path} {cause}. Give the path of a file of bars.")
        if path.suffix.lower() in _REFUSED_SUFFIXES:
            raise TradesimError(f"{name} {_REFUSED_SUFFIXES[path.suffix.lower()]}")
        limits.check_bytes(name, path.stat().st_size)
        with path.open("rb") as file:
            signature = file.read(4)
        if signature == b"PAR1":
            return read_parquet(path, extra)
        if signature == b"\xd0\xcf\x11\xe0":
            raise TradesimError(f"{name} {_SPREADSHEET}")
        return read_delimited(name, _as_utf8(name, _content(path, signature)), extra)
    except OSError as error:
        raise TradesimError(f"Cannot read {path}: {error.strerror or error}.") from error


def _content(path: Path, signature: bytes) -> Content:
    try:
        if signature.startswith(b"\x1f\x8b"):
            with gzip.open(path) as file:
                return _unpacked(path.name, file)
        if signature in (b"PK\x03\x04", b"PK\x05\x06"):
            with zipfile.ZipFile(path) as archive, archive.open(_bar_file(path.name, archive)) as member:
                return _unpacked(path.name, member)
    except _DAMAGED as error:
        raise TradesimError(f"Cannot unpack {path.name}: it is damaged, cut short or encrypted.") from error
    return np.fromfile(path, np.uint8)


def _bar_file(name: str, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise TradesimError(f"{name} {_SPREADSHEET}")
    files = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    # HistData packs a text report beside the bars.
    tables = [member for member in files if member.filename.lower().endswith(".csv")] or files
    if len(tables) != 1:
        raise TradesimError(f"{name} holds {len(tables):,} files. Unpack it and give one file of bars.")
    limits.check_bytes(name, tables[0].file_size)
    return tables[0]


def _unpacked(name: str, file: IO[bytes] | BufferedIOBase) -> Content:
    # Measured before it is kept: a gzip file does not state its size.
    size = 0
    while piece := file.read(1 << 22):
        size += len(piece)
        limits.check_bytes(name, size)
    file.seek(0)
    return np.frombuffer(file.read(), np.uint8)


def _as_utf8(name: str, content: Content) -> Content:
    # Whole lines, and in UTF-16 whole characters.
    head = content[:HEAD_BYTES].tobytes()
    end = head.rfind(b"\n") if len(content) > HEAD_BYTES else -1
    text = from_bytes(head[: end + end % 2] if end > 0 else head).best()
    if text is None:
        raise TradesimError(f"{name} is not text. Bars are read from CSV, zipped CSV and Parquet files.")
    if text.encoding in ("ascii", "utf_8"):
        return content
    return np.frombuffer(str(content.data, text.encoding, "replace").encode(errors="replace"), np.uint8)
