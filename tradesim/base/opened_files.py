"""The files that users' code opens: noting which it reads, and giving it others in their place."""

import builtins
import io
import os
import shutil
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

_READ: ContextVar[set[str] | None] = ContextVar("files_read", default=None)
_OPEN_IS_REPLACED = threading.RLock()


@contextmanager
def noting_reads(paths: set[str]) -> Iterator[None]:
    """Add to ``paths`` each file that Python opens for reading meanwhile."""
    _listen()
    token = _READ.set(paths)
    try:
        yield
    finally:
        _READ.reset(token)


@cache
def _listen() -> None:
    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (paths := _READ.get()) is not None:
            file, _, flags = arguments
            if not isinstance(file, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                paths.add(os.fsdecode(file))

    sys.addaudithook(hear)


@contextmanager
def standing_in(contents: Mapping[Path, bytes]) -> Iterator[None]:
    """Make ``open`` find ``contents`` at their paths, and send what is written to scratch files, in this thread."""
    with _OPEN_IS_REPLACED, TemporaryDirectory(prefix="tradesim-", ignore_cleanup_errors=True) as scratch:
        real_open, thread = io.open, threading.get_ident()
        stand_ins = {path: Path(scratch, str(number)) for number, path in enumerate(contents)}
        for path, content in contents.items():
            stand_ins[path].write_bytes(content)

        def opened(file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
            if threading.get_ident() == thread and not isinstance(file, int) and not keywords.get("opener"):
                path = Path(os.fsdecode(file)).resolve()
                if (
                    path not in stand_ins
                    and set(mode) & set("wax+")
                    and not path.is_relative_to(Path(scratch).resolve())
                ):
                    stand_ins[path] = Path(scratch, str(len(stand_ins)))
                    if "r" in mode:
                        shutil.copyfile(path, stand_ins[path])
                file = stand_ins.get(path, file)
            return real_open(file, mode, *arguments, **keywords)

        builtins.open = io.open = opened
        try:
            yield
        finally:
            builtins.open = io.open = real_open
