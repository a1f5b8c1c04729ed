"""A user's function or class as a setting. What is stored of it can recognise it again, but can never run it."""

import ast
import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from tradesim.base.errors import TradesimError
from tradesim.base.plugins import (
    blamed_on,
    forget_module,
    imported_modules,
    names_a_file,
    read_source,
    run_source,
    split_name,
)
from tradesim.base.settings import Settings, suggestion


class Code(Settings):
    file: str
    """Only for messages."""
    name: str
    digest: str
    """Of its file and the modules beside it that it imports, less comments and layout."""

    _text: tuple[Path, bytes] | None = None
    """Carried along, so that a worker process runs what was named, even if the file has been edited since."""
    _given: Callable[..., Any] | None = None

    @classmethod
    def named(cls, file: str, name: str) -> Self:
        path = Path(file).expanduser()
        source, path = read_source(path), path.resolve()
        with blamed_on(f"Loading {path.name}"):
            code = cls(file=path.name, name=name, digest=_digest(source, path))
        code._text = (path, source)
        return code

    @classmethod
    def of(cls, given: Callable[..., Any]) -> Self:
        """Return a function or class that the caller already has."""
        name = getattr(given, "__name__", "")
        if not name.isidentifier():
            raise TradesimError(f"{given!r} has no name by which a model could ask for it again. Write it with def.")
        path, source = _source_of(given)
        # Two closures of one function differ only in what they hold.
        held = [cell.cell_contents for cell in getattr(given, "__closure__", None) or ()]
        numbers = "".join(repr(value) for value in held if isinstance(value, int | float | str | tuple))
        code = cls(file=path.name, name=name, digest=_digest(source, path, numbers))
        code._given = given
        return code

    def module(self) -> ModuleType:
        if self._text is None:
            raise TradesimError(f"{self} was not named in this command, and tradesim runs only code that you name.")
        return _module(*self._text, self.digest)

    def load(self) -> Any:
        return self._given or getattr(self.module(), self.name)

    def called(self, name: str) -> Self:
        """Return another thing in the same file."""
        return self.model_copy(update={"name": name})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Code) and (self.name, self.digest) == (other.name, other.digest)

    def __hash__(self) -> int:
        return hash((self.name, self.digest))

    def __str__(self) -> str:
        return f"{self.file}:{self.name}"


def named_functions(text: str) -> list[Code]:
    """Return the functions of ``FILE.py:one,other``. ``FILE.py`` will do if it defines only one."""
    file, names = split_name(text)
    whole = Code.named(file, "")
    module = whole.module()
    own = [key for key, value in vars(module).items() if inspect.isfunction(value) and not key.startswith("_")]
    own = [key for key in own if getattr(module, key).__module__ == module.__name__]
    chosen = [name.strip() for name in names.split(",")] if names else own
    if missing := [name for name in chosen if not callable(getattr(module, name, None))]:
        raise TradesimError(f"{file} has no function {missing[0]!r}. {suggestion(missing[0], own) if own else ''}")
    if not chosen:
        raise TradesimError(f"{file} defines no function.")
    if not names and len(own) > 1:
        raise TradesimError(f"{file} defines {', '.join(own)}. Name one, as in {file}:{own[0]}.")
    return [whole.called(name) for name in chosen]


@cache
def _module(path: Path, source: bytes, digest: str) -> ModuleType:
    for beside in _imported_files(ast.parse(source), path.parent):
        forget_module(beside)
    return run_source(path, source)


def _source_of(given: Callable[..., Any]) -> tuple[Path, bytes]:
    """Return the whole file, or a notebook's cell."""
    given = inspect.unwrap(given)
    methods = vars(given).values() if isinstance(given, type) else [given]
    # A notebook's classes have no source, but their methods do.
    functions = [method for method in methods if inspect.isfunction(method)]
    for part in (given, *functions):
        try:
            return Path(inspect.getfile(part)), "".join(inspect.findsource(part)[0]).encode()
        except OSError, TypeError:
            continue
    compiled = repr(
        [(function.__code__.co_code, function.__code__.co_names, function.__code__.co_consts) for function in functions]
    )
    return Path("FILE.py"), repr(re.sub(r" at 0x\w+", "", compiled)).encode()


def _digest(source: bytes, path: Path, more: str = "") -> str:
    return hashlib.sha256("\n".join([*_meaning(source, path, {path}), more]).encode()).hexdigest()[:12]


def _meaning(source: bytes, path: Path, seen: set[Path]) -> Iterator[str]:
    try:
        tree = ast.parse(source, path)
    except SyntaxError:
        if path.suffix == ".py" and path.is_file():
            raise
        yield source.decode()  # A notebook's cell with a magic in it.
        return
    tree.body = [part for part in tree.body if not ast.unparse(part).startswith("if __name__ == '__main__':")]
    yield ast.unparse(tree)
    for beside in _imported_files(tree, path.parent):
        if beside not in seen:
            seen.add(beside)
            yield from _meaning(read_source(beside), beside, seen)


def _imported_files(tree: ast.Module, folder: Path) -> list[Path]:
    names = imported_modules(tree)
    files = (folder / f"{name.replace('.', '/')}.py" for name in names if name not in sys.stdlib_module_names)
    return [file for file in files if file.is_file()]


def with_code(values: Mapping[str, object]) -> dict[str, object]:
    """Return a user's settings, with the code that they name loaded. Never call this on what a stored file says."""
    loaded = dict(values)
    if "extra_features" in values:
        given = values["extra_features"]
        items = given if isinstance(given, list | tuple) else [] if given is None else [given]
        loaded["extra_features"] = [part for item in items for part in _parts(item)]
    if values.get("reward") is not None:
        first, *others = _parts(values["reward"])
        if others or isinstance(first, str):
            raise TradesimError(f"reward must name one function, as FILE.py:function, not {values['reward']!r}.")
        loaded["reward"] = first
    return loaded


def _parts(item: object) -> list[object]:
    if isinstance(item, str):
        return [*named_functions(item)] if names_a_file(item) else [name.strip() for name in item.split(",")]
    return [Code.of(item) if callable(item) else item]
