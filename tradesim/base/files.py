"""Writing files so that they are either whole or as they were."""

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tradesim.base.errors import TradesimError

Folder = str | os.PathLike[str]

PARTIAL_PATTERN = ".tradesim-*.partial"
"""The name of a file while it is being written."""


def write_atomically(path: Path, content: bytes) -> None:
    """Replace ``path`` in one step, making its folder if need be."""
    with _staged(path, content) as partial, _writing(path):
        partial.replace(path)


def write_together(contents: Mapping[Path, bytes], old: Sequence[Path]) -> None:
    """Put new files in place of the ``old`` ones: all of them, or after any failure none.

    The old ones leave before the first new one comes, so that not even a killed process leaves the two mixed.
    """
    with ExitStack() as stack:
        partials = {path: stack.enter_context(_staged(path, content)) for path, content in contents.items()}
        set_aside = {path: _partial_beside(path) for path in old}
        with ExitStack() as undo:
            for path, aside in set_aside.items():
                with _writing(path):  # Windows refuses while a spreadsheet has the file open.
                    path.replace(aside)
                undo.callback(aside.replace, path)
            for path, partial in partials.items():
                with _writing(path):
                    partial.replace(path)
                undo.callback(path.unlink)
            undo.pop_all()
        for aside in set_aside.values():
            _discard(aside)


@contextmanager
def _staged(path: Path, content: bytes) -> Iterator[Path]:
    """Put ``content`` safely on the disk beside ``path``, and remove it afterwards unless it has been moved."""
    partial = _partial_beside(path)
    try:
        with _writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        yield partial
    finally:
        _discard(partial)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TradesimError(f"Cannot write {path}: {error.strerror}. What was stored before is unchanged.") from error


def _partial_beside(path: Path) -> Path:
    return path.with_name(PARTIAL_PATTERN.replace("*", uuid.uuid4().hex[:12]))


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
