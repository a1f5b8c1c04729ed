"""The folder of ``--out``: which files in it are tradesim's, and replacing one run's files by another's."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from tradesim.base.errors import TradesimError
from tradesim.base.files import write_together

PAGE_FILE, JSON_FILE, SETTINGS_FILE = "report.html", "report.json", "best.toml"
REPORT_FILES = (PAGE_FILE, JSON_FILE)
_TABLES = ("deals.csv", "equity.csv")
RUN_FILES = (*REPORT_FILES, *_TABLES)
TUNING_FILES = (SETTINGS_FILE, JSON_FILE)
JOB_FILES = (*RUN_FILES, SETTINGS_FILE)
"""A folder holds these for one job at a time. Exports are named after their models, and may stand side by side."""
RECEIPT_FILE = ".tradesim-out.json"
"""The digest of each file that the latest job wrote in the folder."""

_MARKS = {
    PAGE_FILE: rb"<footer>Made by tradesim\. ",
    JSON_FILE: rb'\A\{\s+"(format_version": 1,\s+"(id|source|comparable)"|id": .*\s+"verdict": .*\s+"deflated_sharpe'
    rb'|agent": .*\s+"recipe": .*\s+"market": .*\s+"source"|model": .*\s+"synthetic")',
    SETTINGS_FILE: rb"\A# The best settings that tradesim tune found ",
    "deals.csv": rb"\Atime,deal,symbol,type,direction,volume,price,commission,swap,profit,balance,ticket,stop,target,",
    "equity.csv": rb"\Atime,balance,equity\r?\n",
    "*.onnx": rb"with those of `tradesim backtest`",
    "*.md": rb"with those of `tradesim backtest`",
    "*.samples.csv": rb"\Abar,window_0_0,",
}
"""What gives away a file that has no receipt: an export, or a report from an earlier release."""


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder in which ``names`` cannot be written, or would replace a file that is not tradesim's."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise TradesimError(f"Cannot write into {folder}: {nearest} is a file. Give a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise TradesimError(f"Cannot write into {folder}: there is no permission to write in {nearest}.")
    for name in names:
        if os.path.lexists(folder / name) and not is_ours(folder / name):
            raise TradesimError(
                f"{folder / name} would be replaced, but tradesim did not write it, or it has been changed since. "
                "Move it, or give another folder."
            )


def write_folder(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write one job's files, all or none. What an earlier job wrote there goes, and users' own files stay."""
    check_folder(folder, contents)
    old = [name for name in contents if (folder / name).exists()]
    if contents.keys() & JOB_FILES:
        old = [name for name in JOB_FILES if is_ours(folder / name)]
        if (folder / RECEIPT_FILE).exists():
            old.append(RECEIPT_FILE)
        receipt = {name: _digest(content) for name, content in contents.items()}
        contents = {RECEIPT_FILE: json.dumps(receipt, indent=2).encode(), **contents}
    write_together({folder / name: content for name, content in contents.items()}, [folder / name for name in old])


def is_ours(path: Path) -> bool:
    """Return whether tradesim wrote this file, and it is still as it was written."""
    if path.is_symlink() or not path.is_file():
        return False
    try:
        content = path.read_bytes()
    except OSError:
        return False
    if path.name in JOB_FILES and (receipt := _receipt(path.parent)):
        return receipt.get(path.name) == _digest(content)
    if not any(path.match(name) and re.search(mark, content) for name, mark in _MARKS.items()):
        return False
    if path.name in _TABLES:  # On its own, it is a copy that somebody keeps.
        return is_ours(path.with_name(PAGE_FILE))
    if path.suffix == ".md" and is_ours(model := path.with_suffix(".onnx")):  # The model holds its guide as written.
        return content in model.read_bytes()
    return True


def _receipt(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / RECEIPT_FILE).read_bytes()))
    except OSError, ValueError, TypeError:
        return {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
