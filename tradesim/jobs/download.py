"""Writing or extending files of bars, from MetaTrader 5 and from exchanges."""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tradesim.base.errors import TradesimError
from tradesim.base.files import Folder, write_atomically
from tradesim.base.progress import SILENT, Progress
from tradesim.base.settings import read_toml
from tradesim.base.text import counted
from tradesim.brokers.exchanges import Exchange
from tradesim.brokers.terminal import Terminal
from tradesim.data.bars import format_time, timeframe_name
from tradesim.data.timeframes import parse_timeframe
from tradesim.market.spans import Moment, parse_moment
from tradesim.reports.document import Document, Section
from tradesim.reports.files import json_object
from tradesim.reports.report import Report

METATRADER, SYMBOLS_FILE = "mt5", "mt5-symbols.toml"
USUAL_BARS = 50_000
_COMPARED_BARS = 5
_SOURCE = re.compile(r"([A-Za-z][A-Za-z0-9]+):([^\\/\s].*)")
_TERMINAL_TITLES = "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>"
_EXCHANGE_TITLES = "time,open,high,low,close,volume"


class Listing(NamedTuple):
    """Where one symbol's bars come from."""

    source: str
    symbol: str

    @classmethod
    def of(cls, text: object) -> Listing | None:
        """Read ``SOURCE:SYMBOL``. A Windows path is not one."""
        match = _SOURCE.fullmatch(text) if isinstance(text, str) else None
        return cls(match[1].lower(), match[2]) if match else None

    @property
    def plain_name(self) -> str:
        return re.sub(
            r"[^\w.#+-]", "", self.symbol if self.source == METATRADER else self.symbol.upper().partition(":")[0]
        )


@dataclass(frozen=True)
class Extended:
    file: Path
    new_bars: int
    last_bar: str | None
    revised_bars: int
    """Of the file's latest, those that the source now gives otherwise. The file keeps its own."""


@dataclass(frozen=True)
class Download(Report):
    files: tuple[Extended, ...]
    symbols_file: Path | None
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return json_object(asdict(self))

    def document(self) -> Document:
        rows = [[str(one.file), f"{one.new_bars:,}", one.last_bar or "-"] for one in self.files]
        terms = [f"The broker's sizes and swaps: --symbols {self.symbols_file}"] if self.symbols_file else []
        section = Section(
            "", table=[["File", "New bars", "Last bar"], *rows], sentences={"Terms": terms, "Notes": self.notes}
        )
        return Document(f"Downloaded {counted(sum(one.new_bars for one in self.files), 'bar')}", sections=[section])


class Downloader:
    """Keeps its connections from one call to the next."""

    def __init__(self, folder: Path, timeframe: str | None, progress: Progress = SILENT) -> None:
        self._folder, self._seconds, self._progress = folder, parse_timeframe(timeframe or "H1"), progress
        self._exchanges: dict[str, Exchange] = {}

    @cached_property
    def terminal(self) -> Terminal:
        return Terminal()

    def file_of(self, listing: Listing) -> Path:
        return self._folder / f"{listing.plain_name}_{timeframe_name(self._seconds)}.csv"

    def extend(self, listing: Listing, since: int | None = None, until: int | None = None) -> Extended:
        """Add the closed bars that the file lacks at its end. What was fetched before a failure is kept."""
        file, is_terminal = self.file_of(listing), listing.source == METATRADER
        titles = _TERMINAL_TITLES if is_terminal else _EXCHANGE_TITLES
        content = file.read_bytes().rstrip() if file.exists() else titles.encode()
        known = _last_rows(file, content, titles)
        last, lines, revised = max(known, default=None), list[str](), 0
        try:
            for moment, prices, line in self._bars(listing, min(known, default=since), until):
                if moment in known:
                    revised += not np.allclose(prices, known[moment], rtol=1e-9, atol=0)
                elif (last is None or moment > last) and (since or 0) * (not known) <= moment < (until or moment + 1):
                    if revised > max(len(known) / 2, 1):
                        raise TradesimError(f"{file} holds other prices than {listing.source}'s. Give another folder.")
                    last = moment
                    lines.append(line)
        finally:
            if lines:
                ending = "\r\n" if b"\r\n" in content[:200] else "\n"
                write_atomically(file, content + ending.join(["", *lines, ""]).encode())
        if last is None:
            raise TradesimError(f"{listing.source} has no closed bars of {listing.symbol} on those dates.")
        return Extended(file, len(lines), format_time(last), revised)

    def _bars(self, listing: Listing, since: int | None, until: int | None) -> Iterator[tuple[int, list[float], str]]:
        """Yield each bar's time, prices and line, oldest first."""
        task, seconds, now = f"Downloading {listing.symbol}", self._seconds, int(time.time())
        if listing.source == METATRADER:
            pages, total = [], USUAL_BARS if since is None else max((now - since) // seconds, 1)
            for page in self.terminal.closed_bars(listing.symbol, seconds, since, USUAL_BARS):
                pages.append(page)
                self._progress.advance(task, min(sum(map(len, pages)), total - 1), total)
            digits = self.terminal.symbol_info(listing.symbol).digits
            for bar in (bar for page in reversed(pages) for bar in page.tolist()):
                stamp = format_time(bar[0]).replace("-", ".").split()
                cells = [*stamp, *(f"{price:.{digits}f}" for price in bar[1:5]), bar[5], bar[7], bar[6]]
                yield bar[0], [round(price, digits) for price in bar[1:5]], "\t".join(map(str, cells))
        else:
            since = now - USUAL_BARS * seconds if since is None else since
            if listing.source not in self._exchanges:
                self._exchanges[listing.source] = Exchange(listing.source)
            total = max((until or now) - since, 1)
            for rows in self._exchanges[listing.source].closed_bars(listing.symbol, seconds, max(since, 1), until):
                for moment, *values in rows:
                    cells = [np.format_float_positional(value or 0, trim="-") for value in values]
                    yield int(moment), values[:4], ",".join([f"{format_time(int(moment))}+00:00", *cells])
                    self._progress.advance(task, min(int(moment) - since, total - 1), total)
        self._progress.advance(task, total, total)


def _last_rows(file: Path, content: bytes, titles: str) -> dict[int, list[float]]:
    """Return the prices of a file's last rows, by their times."""
    try:
        first, _, rest = content.partition(b"\n")
        if first.strip() != titles.encode():
            raise ValueError
        rows = [
            re.split(r"[\t,]", re.sub(r"^(\d{4})\.(\d\d)\.(\d\d)\t", r"\1-\2-\3 ", line.decode()))
            for line in rest.rsplit(b"\n", _COMPARED_BARS)[-_COMPARED_BARS:]
            if line
        ]
        return {parse_moment(row[0][:19], "The stamp"): [float(row[at]) for at in range(1, 5)] for row in rows}
    except ValueError, IndexError, TradesimError:
        raise TradesimError(
            f"{file} is not laid out as this source's files are, so it is left alone. Give another folder."
        ) from None


def download(
    *sources: str,
    timeframe: str = "H1",
    start: Moment = None,
    end: Moment = None,
    out: Folder = ".",
    progress: Progress = SILENT,
) -> Download:
    """Write or extend a file in the folder ``out`` for each ``SOURCE:SYMBOL``, such as ``mt5:EURUSD``."""
    listings = [listing for text in sources if (listing := Listing.of(text))]
    if not listings or len(listings) < len(sources):
        raise TradesimError("Name each download as SOURCE:SYMBOL, such as mt5:EURUSD or binance:BTC/USDT.")
    since, until = (
        None if moment is None else parse_moment(moment, name) for moment, name in ((start, "--from"), (end, "--to"))
    )
    folder = Path(out).expanduser()
    downloader = Downloader(folder, timeframe, progress)
    if len({downloader.file_of(listing) for listing in listings}) < len(listings):
        raise TradesimError("Two of these would be written to one file. Download them into separate folders.")
    files = tuple(downloader.extend(listing, since, until) for listing in listings)
    notes = [
        f"The source has revised {counted(one.revised_bars, 'bar')} of {one.file}, which keeps its own."
        for one in files
        if one.revised_bars
    ]
    names = [listing.symbol for listing in listings if listing.source == METATRADER]
    if names:
        notes += _add_symbols(folder / SYMBOLS_FILE, downloader.terminal, names)
    return Download(files, folder / SYMBOLS_FILE if names else None, tuple(notes))


def _add_symbols(file: Path, terminal: Terminal, names: list[str]) -> list[str]:
    """Add the symbols that the file lacks. One that it has may have been edited, so a change is only reported."""
    text, known = (file.read_text(encoding="utf-8-sig"), read_toml(file)) if file.exists() else ("", {})
    notes = []
    for name in names:
        row = terminal.contract(name).model_dump(mode="json", exclude_none=True)
        heading, row["aliases"] = row.pop("name"), sorted({*row["aliases"], name})
        if heading not in known:
            text += f"\n[{json.dumps(heading)}]\n" + "".join(
                f"{key} = {json.dumps(value)}\n" for key, value in row.items()
            )
        elif changed := [
            key for key in row if key.startswith(("swap", "contract")) and known[heading].get(key) != row[key]
        ]:
            notes.append(f"{heading} has another {changed[0]} now. To renew it, delete it from {file.name}.")
    write_atomically(file, text.lstrip().encode())
    return notes
