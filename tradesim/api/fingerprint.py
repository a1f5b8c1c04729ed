"""Telling one trader from another by its code and by the values that the code reads.

An edited strategy is another trial, wherever the edit is: in a method, a constant, a helper or an indicator. Comments,
a file's name and a library's insides are not read.
"""

import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np

_PLAIN = (type(None), int, float, complex, str, bytes, range, date, time, timedelta, Decimal, PurePath, np.generic)
_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_BOOKKEEPING = ("__module__", "__firstlineno__", "__doc__", "__dict__", "__weakref__", "lines", "params")
"""Python's and Backtrader's. A strategy's parameters count as they were set, whatever their defaults."""
_DEEPEST = 40


def fingerprint(strategy: type, parameters: Mapping[str, object]) -> str:
    # Its own code is read even if it is built in or installed.
    kinds = [_members(kind) for kind in strategy.__mro__ if not kind.__module__.startswith(("backtrader", "builtins"))]
    code = [member.__code__ for members in kinds for member in members.values() if isinstance(member, FunctionType)]
    hashed = hashlib.sha256()
    for part in _parts((code, kinds, parameters), {id(strategy): strategy}, 0):
        hashed.update(part if isinstance(part, bytes) else ascii(part).encode())
    return hashed.hexdigest()


def _parts(value: object, seen: dict[int, object], depth: int) -> Iterator[str | bytes]:
    if isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield value.tobytes()
    elif depth < _DEEPEST and id(value) not in seen:
        if not isinstance(value, tuple | frozenset):  # Python shares equal ones or not, as it likes.
            seen[id(value)] = value  # Held, so that nothing else gets its id.
        yield "("
        for item in _contents(value):
            yield from _parts(item, seen, depth + 1)
        yield ")"


def _contents(value: object) -> list[object]:
    match value:
        case Mapping():
            return [(key, value[key]) for key in sorted(value, key=repr)]
        case set() | frozenset():
            return sorted(value, key=repr)
        case list() | tuple() | np.ndarray():
            return list(np.ravel(value) if isinstance(value, np.ndarray) else value)
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case staticmethod() | classmethod() | MethodType():
            return [value.__func__]
        case property():
            return [value.fget]
        case partial():
            return [value.func, value.args, value.keywords]
        case FunctionType() if _is_own(value.__module__):
            return [value.__code__, value.__defaults__, value.__kwdefaults__, _read_by(value)]
        case type() if hasattr(value, "_getpairs"):  # Backtrader turns a class's parameters into a class.
            return [value._getpairs()]
        case type() if _is_own(value.__module__):
            return [value.__bases__, _members(value), vars(value).get("params")]
        case type() | FunctionType() | ModuleType():
            return [value.__name__, getattr(value, "__wrapped__", None)]
    if "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].Series | sys.modules["pandas"].DataFrame):
        return [np.asarray(value.index), np.asarray(value)]
    own = getattr(value, "__dict__", {})
    return [type(value), own if _is_own(type(value).__module__) else own.get("__wrapped__")]


def _members(kind: type) -> dict[str, object]:
    return {name: member for name, member in vars(kind).items() if name not in _BOOKKEEPING}


def _read_by(function: FunctionType) -> list[object]:
    """The globals that it names, what it names in the user's other modules, and what it closes over."""
    names = _names(function.__code__)
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    for module in [each for each in found if isinstance(each, ModuleType) and _is_own(each.__name__)]:
        found += [vars(module)[name] for name in names if name in vars(module)]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # Not set yet.
            found.append(cell.cell_contents)
    return found


def _names(code: CodeType) -> list[str]:
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant))
    return [name for name in (*code.co_names, *inner) if not name.startswith("__")]


def _is_own(module_name: str | None) -> bool:
    """Whether a module is the user's. A notebook's has no file."""
    package = (module_name or "").partition(".")[0]
    file = getattr(sys.modules.get(module_name or ""), "__file__", None) or ""
    return not (package == "tradesim" or package in sys.stdlib_module_names or file.startswith(_LIBRARY_FOLDERS))
