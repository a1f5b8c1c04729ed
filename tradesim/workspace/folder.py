"""The workspace's folder: a shelf for each kind of thing stored, and the locks that let commands share it.

There is no index to fall out of step: each file describes itself, and its name gives its place in order.
"""

import fnmatch
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from numpy.typing import NDArray

from tradesim.base.arrays import Arrays
from tradesim.base.errors import TradesimError
from tradesim.base.files import PARTIAL_PATTERN
from tradesim.base.settings import Settings
from tradesim.workspace import container
from tradesim.workspace.container import SUFFIX

DEFAULT_FOLDER = "tradesim-workspace"
_FILE_NAME = re.compile(rf"(?!\.)(?:(\d+)-)?(.+){re.escape(SUFFIX)}")


class Workspace:
    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = Path(folder or os.environ.get("TRADESIM_WORKSPACE") or DEFAULT_FOLDER).expanduser()
        if self.folder.exists() and not self.folder.is_dir():
            raise TradesimError(f"The workspace {self.folder} is a file. Give --workspace a folder.")
        self._locks: dict[str, FileLock] = {}

    @contextmanager
    def locked(self, name: str = "files", on_wait: Callable[[], None] | None = None) -> Iterator[None]:
        """Hold a lock, which may be held already. The system frees it if the process dies."""
        folder = self.folder / "locks"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = self._locks.setdefault(name, FileLock(folder / f"{name}.lock"))
            try:
                lock.acquire(blocking=False)
            except Timeout:
                if on_wait:
                    on_wait()
                lock.acquire()
        except OSError as error:
            raise TradesimError(f"Cannot write in the workspace {self.folder}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """Keep writers out while finding and reading. A workspace that cannot be written needs no such care."""
        with ExitStack() as held:
            if (self.folder / "locks").is_dir():
                with suppress(TradesimError):
                    held.enter_context(self.locked())
            yield


@dataclass(frozen=True, order=True)
class Entry:
    """A stored file, named ``<number>-<id>.safetensors`` in its market's folder."""

    number: int
    id: str
    market: str
    path: Path


class Shelf[Card: Settings]:
    def __init__(self, workspace: Workspace, kind: str, card_type: type[Card]) -> None:
        self.workspace, self.kind, self._card_type = workspace, kind, card_type
        self._folder = workspace.folder / kind

    def entries(self, market: str | None = None, prefix: str | tuple[str, ...] = "") -> list[Entry]:
        """Return the stored files, oldest first: all, or those of a market, or those whose id has a prefix."""
        return [
            Entry(number, entry_id, place, self._folder / place / name)
            for number, entry_id, place, name in sorted(self._files())
            if market in (None, place) and entry_id.startswith(prefix)
        ]

    def _files(self) -> Iterator[tuple[int, str, str, str]]:
        """Yield each file's number, id, market and name. Plain text, since a study lists thousands for each job."""
        for place in _names_in(self._folder):
            for name in _names_in(self._folder / place):
                if match := _FILE_NAME.fullmatch(name):
                    yield int(match[1] or 0), match[2], place, name

    def find(self, entry_id: str) -> Entry | None:
        return next((entry for entry in reversed(self.entries(prefix=entry_id)) if entry.id == entry_id), None)

    def card(self, entry: Entry) -> Card:
        return container.read_card(entry.path, self.kind, self._card_type)

    def read(self, entry: Entry) -> tuple[Card, Arrays]:
        return container.read(entry.path, self.kind, self._card_type)

    def add(self, market: str, entry_id: str, card: Card, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Store as the newest. An entry of the same id is replaced in one step, so there are never two."""
        with self.workspace.locked():
            # Every write holds this lock, so an unfinished file can only be that of a process that was killed.
            names = {place: _names_in(self._folder / place) for place in _names_in(self._folder)}
            for place, listed in names.items():
                for name in fnmatch.filter(listed, PARTIAL_PATTERN):
                    _delete(self._folder / place / name)
            numbers = re.findall(rf"^\d+(?=-.+{re.escape(SUFFIX)}$)", "\n".join(chain(*names.values())), re.MULTILINE)
            newest = self._folder / market / f"{max(map(int, numbers), default=0) + 1:06d}-{entry_id}{SUFFIX}"
            alike = (name for name in names.get(market, ()) if entry_id in name)
            own = (name for name in alike if (match := _FILE_NAME.fullmatch(name)) and match[2] == entry_id)
            path = newest.with_name(next(own, newest.name))
            container.write(path, self.kind, card, arrays)
            try:
                path.replace(newest)
            except OSError as error:
                raise TradesimError(f"Cannot rename {path}: {error.strerror}.") from error

    def rewrite(self, entry: Entry, card: Card, arrays: Mapping[str, NDArray[Any]]) -> None:
        with self.workspace.locked():
            container.write(entry.path, self.kind, card, arrays)

    def remove(self, entry: Entry) -> None:
        with self.workspace.locked():
            _delete(entry.path)


def content_id(prefix: str, card: Settings, arrays: Mapping[str, NDArray[Any]]) -> str:
    """Return an id that the same contents always get."""
    return f"{prefix}-{container.checksum(card.model_dump(mode='json'), container.contiguous(arrays))}"


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (paths are slow to make)
    except OSError:
        return []


def _delete(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise TradesimError(f"Cannot remove {path}: {error.strerror}.") from error
