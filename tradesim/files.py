"""Writing a file so that it is either whole or as it was."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from tradesim.errors import TradesimError

PARTIAL_PATTERN = ".tradesim-*.partial"
"""The name of a file while it is being written."""


def write_atomically(path: Path, content: bytes) -> None:
    """Replace ``path`` in one step, making its folder if need be."""
    partial = path.with_name(PARTIAL_PATTERN.replace("*", uuid.uuid4().hex[:12]))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise TradesimError(f"Cannot write {path}: {error.strerror}. What was stored before is unchanged.") from error
    finally:
        with suppress(OSError):
            partial.unlink()
