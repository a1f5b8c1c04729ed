"""Compiling with numba, cached on disk."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np

_ROOT = Path(__file__).parents[1]
# numba notices a change to a function's own file only, and would go on running stale copies of what it calls.
_ACCOUNT_SOURCE = b"".join(path.read_bytes() for path in [Path(__file__), *sorted((_ROOT / "account").glob("*.py"))])
_CACHE = Path(numba.config.CACHE_DIR or _ROOT / "__pycache__") / hashlib.sha256(_ACCOUNT_SOURCE).hexdigest()[:8]
_entries: dict[object, Callable[..., Any]] = {}


def compiled[Function: Callable[..., Any]](function: Function, *, inline: bool = False) -> Function:
    """Compile a function that allocates nothing, which spares it numba's reference counting."""
    options = {"cache": True, "error_model": "numpy", "nogil": True, "_nrt": False, "no_cfunc_wrapper": True}
    users_cache, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
    try:
        dispatcher = numba.njit(function, forceinline=inline, **options)
    finally:
        numba.config.CACHE_DIR = users_cache
    if cache := getattr(dispatcher, "_cache", None):
        cache.save_overload = partial(_if_there_is_room, cache.save_overload)
        cache.load_overload = partial(_load, cache)
    return cast(Function, dispatcher)


def _load(cache: Any, signature: object, context: object) -> object:
    """Load from the cache without first setting up numba's compiler, which takes longer than a short backtest."""
    with suppress(OSError):
        return cache._load_overload(signature, context)
    return None


def _if_there_is_room(save: Callable[..., None], *arguments: object) -> None:
    """Save to the cache if possible. The cache only saves time, so a full disk must not stop the work."""
    with suppress(OSError):
        save(*arguments)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function into its callers: on every bar or deal, passing arrays costs more than most of these do."""
    return compiled(function, inline=True)


def bind(function: Callable[..., Any], *fixed: object, then: tuple[object, ...] = ()) -> Callable[..., Any]:
    """Return a compiled function with its first arguments fixed, to be called with values of the types of ``then``.

    It skips numba's look at every argument's type, which costs more than a whole bar of the account.
    """
    if (key := (function, _kind_of((*fixed, *then)))) not in _entries:
        _entries[key] = cast(Any, function).compile(tuple(map(numba.typeof, (*fixed, *then))))
    return partial(_entries[key], *fixed)


def _kind_of(value: Any) -> object:
    """Return what decides a value's type to numba, which takes a millisecond to work that out for a book."""
    if isinstance(value, tuple):
        return type(value), *map(_kind_of, value)
    if isinstance(value, np.ndarray | np.void):
        return type(value), value.dtype, value.ndim, value.flags.c_contiguous, value.flags.fnc, value.flags.writeable
    return type(value)
