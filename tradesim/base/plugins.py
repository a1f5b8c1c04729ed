"""Users' own code: loading a class from ``FILE.py:Class``, and saying where that code failed."""

import ast
import atexit
import gc
import hashlib
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from tradesim.base.errors import TradesimError
from tradesim.base.opened_files import noting_reads
from tradesim.base.settings import suggestion

_MODULE_PREFIX = "tradesim_plugin_"
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_CODE_SUFFIXES = (".py", ".pyc", ".nbi", ".nbc")


class _Loading(NamedTuple):
    """What went into a module of a user's."""

    path: Path
    source: bytes
    files_read: set[str]
    helpers: list[str]
    """The user's other modules that it was the first to import."""


def names_a_file(name: str) -> bool:
    """Tell whether ``name`` is meant as ``FILE.py`` or ``FILE.py:Class``, and not as a built-in's name."""
    return name.lower().endswith(".py") or ".py:" in name.lower()


def load_class[Base](name: str, base: type[Base]) -> type[Base]:
    """Return the subclass of ``base`` that ``FILE.py:Class`` names. ``FILE.py`` will do if it defines only one."""
    file, class_name = split_name(name)
    path = Path(file).expanduser()
    module = run_source(path.resolve(), read_source(path))
    found: type[Base] = getattr(module, class_name_in(module, file, class_name, base))
    return found


def split_name(name: str) -> tuple[str, str]:
    """Return the file, and what is named in it, if anything is."""
    # Split at the last colon, since a Windows drive letter has one too.
    file, _, inner = (name, "", "") if name.lower().endswith(".py") else name.rpartition(":")
    return file, inner


def class_name_in(module: ModuleType, file: str, class_name: str, base: type) -> str:
    """Return ``class_name`` if the module has such a subclass of ``base``; with none given, its only one."""
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type) and issubclass(value, base)}
    own = [key for key, value in classes.items() if value.__module__ == module.__name__]
    if class_name in classes:
        return class_name
    if not own:
        raise TradesimError(f"{file} defines no subclass of {base.__name__}.")
    if class_name:
        raise TradesimError(f"{file} has no {base.__name__} class {class_name!r}. {suggestion(class_name, own)}")
    if len(own) > 1:
        raise TradesimError(f"{file} defines {', '.join(own)}. Name one, as in {file}:{own[0]}.")
    return own[0]


def read_source(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise TradesimError(f"Cannot read {path}: {error.strerror}.") from error


@cache
def tidy_up_at_exit() -> None:
    """Have Python search for garbage at its exit.

    Commands skip Python's last search for garbage, but only that flushes a file which a user's code left open.
    """
    atexit.register(gc.unfreeze)


def run_source(path: Path, source: bytes) -> ModuleType:
    tidy_up_at_exit()
    # A name of its own, so that a file called random.py replaces nothing.
    module = ModuleType(_MODULE_PREFIX + hashlib.sha256(bytes(path)).hexdigest()[:8])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    for folder in (path.parent, Path.cwd()):
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # For the user's other modules. Last, so that they shadow no library.
    known, files_read = set(sys.modules), set[str]()
    with blamed_on(f"Loading {path.name}"), noting_reads(files_read):
        # Compiled afresh: cached bytecode would miss an edit of the same length made within the second.
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    helpers = [name for name in sys.modules.keys() - known if _is_users(name)]
    vars(module)["__loading__"] = _Loading(path, source, files_read, helpers)
    return module


def _is_in_a_library(file: str | Path) -> bool:
    return str(file).startswith(_STANDARD_LIBRARY) or bool({"site-packages", "dist-packages"} & set(Path(file).parts))


def _is_users(module: str) -> bool:
    file = str(getattr(sys.modules[module], "__file__", ""))
    return file.endswith(".py") and not _is_in_a_library(file) and module.partition(".")[0] != "tradesim"


def _loading_of(kind: Any) -> _Loading | None:
    names = vars(sys.modules[kind.__module__]) if kind.__module__ in sys.modules else {}
    return names.get("__loading__") if names.get(getattr(kind, "__name__", "")) is kind else None


def data_files(kind: Any, read_later: Iterable[str]) -> list[Path]:
    """Return the files, other than code and libraries' own, that a class read when it was loaded or later."""
    loading = _loading_of(kind)
    names = {*read_later, *(loading.files_read if loading else ())}
    paths = {Path(name).resolve() for name in names if not name.endswith(_CODE_SUFFIXES)}
    return sorted(path for path in paths if not _is_in_a_library(path) and path.is_file())


@contextmanager
def loaded_afresh[Code: Callable[..., Any]](kind: Code) -> Iterator[Code]:
    """Yield the class from a new run of its file, which remembers nothing. A class with no file is yielded as it is."""
    loading = _loading_of(kind)
    if loading is None:
        yield kind
        return
    set_aside = {name: sys.modules.pop(name) for name in (kind.__module__, *loading.helpers) if name in sys.modules}
    try:
        yield getattr(run_source(loading.path, loading.source), kind.__name__)
    finally:
        sys.modules.update(set_aside)


def forget_module(file: Path) -> None:
    """Make the next import of this module read ``file``: not an earlier edit, nor a namesake beside another plugin."""
    loaded = Path(getattr(sys.modules.get(file.stem), "__file__", None) or "")
    if loaded.name != file.name or _is_in_a_library(loaded):
        return
    del sys.modules[file.stem]
    if loaded != file and str(loaded.parent) in sys.path:
        sys.path.remove(str(loaded.parent))
        sys.path += [str(file.parent), str(loaded.parent)]


@contextmanager
def blamed_on(what: str) -> Iterator[None]:
    """Turn a failure in a user's code into a TradesimError that names the file and the line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        place = _users_line(error)
        if isinstance(error, TradesimError):
            raise TradesimError(f"{what}{place}: {error}") from error
        cause = error.msg if isinstance(error, SyntaxError) else str(error)
        raise TradesimError(f"{what} failed{place or _last_line(error)}: {type(error).__name__}: {cause}") from error


def _users_line(error: BaseException) -> str:
    if isinstance(error, SyntaxError) and error.filename:
        return f" at {error.filename}, line {error.lineno}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
        is_library = module.partition(".")[0] == "tradesim" or file.startswith("<frozen") or _is_in_a_library(file)
        if module.startswith(_MODULE_PREFIX) or not is_library:
            return f" at {file}, line {line}"
    return ""


def _last_line(error: BaseException) -> str:
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    return f" inside {frame.f_globals.get('__name__')}, line {line}"


def imported_modules(tree: ast.Module) -> list[str]:
    """Return the dotted names that a file imports, wherever in it. Relative imports cannot work in a lone file."""
    nodes = list(ast.walk(tree))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return names + [
        node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level
    ]
