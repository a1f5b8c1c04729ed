"""A user's FILE.py:Class, packed so that it can run on a machine that lacks the file."""

import ast
import hashlib
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from tradesim.base.errors import TradesimError
from tradesim.base.plugins import imported_modules, names_a_file, read_source, split_name

MAX_BYTES = 20_000_000


@dataclass(frozen=True)
class CodeFiles:
    name: str
    """As the user gave it. A built-in's name needs no files."""
    folder: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The named file, then the modules beside it that it imports, by their paths within ``folder``."""

    @classmethod
    def of(cls, name: str) -> Self:
        if not names_a_file(name):
            return cls(name)
        path = Path(split_name(name)[0]).expanduser().resolve()
        return cls(name, str(path.parent), _with_imports(path))

    @property
    def digest(self) -> str:
        """Return a fingerprint that changes with the code, and not with the folder that the code is in."""
        if not self.files:
            return self.name.lower()
        return hashlib.sha256(repr([split_name(self.name)[1], *self.files.items()]).encode()).hexdigest()[:32]

    @contextmanager
    def at_hand(self) -> Iterator[str]:
        """Yield a name under which this very code loads here: the original files if unchanged, or else a copy."""
        if not self.files:
            yield self.name
            return
        with ExitStack() as stack:
            folder = Path(self.folder)
            if not all(_read(folder / name) == source for name, source in self.files.items()):
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tradesim-"))).resolve()
                for name, source in self.files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(source)
            stack.enter_context(self._forgotten_afterwards(folder))
            try:
                yield str(folder / next(iter(self.files))) + self.name.removeprefix(split_name(self.name)[0])
            except TradesimError as error:
                raise TradesimError(str(error).replace(str(folder), self.folder)) from error

    @contextmanager
    def _forgotten_afterwards(self, folder: Path) -> Iterator[None]:
        """Forget the user's modules afterwards.

        A worker outlives a study, and the next study may bring other modules of the same names.
        """
        known, was_on_path, writes_bytecode = set(sys.modules), str(folder) in sys.path, sys.dont_write_bytecode
        own = {Path(name).parts[0].removesuffix(".py") for name in list(self.files)[1:]}
        sys.dont_write_bytecode = writes_bytecode or bool(own)  # It would miss a quick edit of the same length.
        if not was_on_path:
            sys.path.append(str(folder))
        try:
            yield
        finally:
            sys.dont_write_bytecode = writes_bytecode
            for name in set(sys.modules) - known:
                if name.partition(".")[0] in own:
                    del sys.modules[name]
            if not was_on_path and str(folder) in sys.path:
                sys.path.remove(str(folder))
            sys.path_importer_cache.pop(str(folder), None)


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _with_imports(main: Path) -> dict[str, bytes]:
    folder, files, waiting, size = main.parent, dict[str, bytes](), [main], 0
    for path in waiting:
        if (name := path.relative_to(folder).as_posix()) in files:
            continue
        files[name] = source = read_source(path)
        if (size := size + len(source)) > MAX_BYTES:
            raise TradesimError(f"{main.name} and the modules beside it that it imports exceed {MAX_BYTES:,} bytes.")
        for module in sorted(_imported(source) - {"tradesim", *sys.stdlib_module_names}):
            waiting += [*folder.glob(f"{module}.py"), *sorted(folder.glob(f"{module}/**/*.py"))]
    return files


def _imported(source: bytes) -> set[str]:
    try:
        return {name.partition(".")[0] for name in imported_modules(ast.parse(source))}
    except SyntaxError, ValueError:
        return set()  # Loading it reports the line.
