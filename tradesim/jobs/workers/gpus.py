"""Giving each of a machine's workers a GPU of its own."""

import getpass
import itertools
import re
import tempfile
from functools import cache
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from tradesim.base.progress import SILENT, Progress
from tradesim.training.devices import find_device


def check_device(name: str, progress: Progress = SILENT, *, on_cluster: bool) -> None:
    """Refuse a device that no job could use. A cluster's workers may have GPUs that this machine lacks."""
    if not (on_cluster and re.fullmatch(r"cuda(:\d{1,3})?", name.lower())):
        find_device(name, SILENT if on_cluster else progress)


def job_device(name: str) -> torch.device:
    """Find a device, with ``auto`` and ``cuda`` spreading a machine's processes over its GPUs."""
    has_choice = name.lower() in ("auto", "cuda") and torch.cuda.device_count() > 1
    return find_device(name, first_gpu=_own_slot()[0] if has_choice else 0)


@cache
def _own_slot() -> tuple[int, FileLock]:
    """Return this process's slot. The cache holds the lock for as long as this process lives."""
    return take_slot(Path(tempfile.gettempdir()) / f"tradesim-gpus-{getpass.getuser()}")


def take_slot(folder: Path) -> tuple[int, FileLock]:
    """Return the lowest number that no living process holds. A worker that replaces a dead one thus gets its GPU."""
    folder.mkdir(exist_ok=True)
    for slot in itertools.count():
        lock = FileLock(folder / f"{slot}.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        break
    return slot, lock
