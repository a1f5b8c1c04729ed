"""Packing a job's work for another process, with any classes and functions that exist only in memory."""

import io
import sys
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # Backtrader keeps parameters and lines in classes of its own making. By name, a worker would find empty ones.
        bt = sys.modules.get("backtrader")
        roots = (bt.AutoInfoClass, bt.Lines) if bt else ()
        if isinstance(value, type) and issubclass(value, roots) and value not in roots:
            members = {name: one for name, one in vars(value).items() if name not in ("__dict__", "__weakref__")}
            return type, (value.__name__, value.__bases__, members)
        return super().reducer_override(value)


def packed(work: object) -> bytes:
    """Return a pickle of ``work``."""
    _Pickler(file := io.BytesIO()).dump(work)
    return file.getvalue()
