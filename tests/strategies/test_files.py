"""Strategies named as FILE.py:Class."""

import os
import random
import sys

import pytest

from tradesim.base.errors import TradesimError
from tradesim.strategies import find_strategy

ONE = "import backtrader as bt\nclass Mine(bt.Strategy):\n    params = dict(period=5)\n"
TWO = ONE + "class Other(Mine):\n    pass\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])

    def write(source, name="mine.py"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)
        return str(path)

    return write


def test_a_class_is_found_behind_a_drive_letter(write):
    file = write(TWO, "mine.py" if os.name == "nt" else "C:/mine.py")
    assert find_strategy(f"{file}:Other").__name__ == "Other"


def test_a_file_with_one_strategy_needs_no_class_name(write):
    assert find_strategy(write(ONE)).params.period == 5


def test_a_file_imports_its_neighbours_and_shadows_no_library(write):
    write("PERIOD = 7", "neighbouring_settings.py")
    source = "import random, neighbouring_settings as s\nrandom.random()\n" + ONE.replace("5", "s.PERIOD")
    assert find_strategy(write(source, "random.py")).params.period == 7
    assert sys.modules["random"] is random


def test_the_main_block_does_not_run(write):
    assert find_strategy(write(ONE + "if __name__ == '__main__':\n    1 / 0\n")).__name__ == "Mine"


@pytest.mark.parametrize(
    ("source", "suffix", "message"),
    [
        (ONE, ":Min", "has no Strategy class 'Min'. Did you mean Mine?"),
        (TWO, "", "defines Mine, Other. Name one"),
        ("class Mine: pass", ":Mine", "defines no subclass of Strategy"),
        (ONE + "def broken(:\n", ":Mine", r"mine.py, line 4: SyntaxError"),
        ("\nimport no_such_library", ":Mine", r"mine.py, line 2: ModuleNotFoundError"),
        ("raise SystemExit(3)", ":Mine", r"mine.py, line 1: SystemExit"),
    ],
)
def test_a_bad_file_is_explained(write, source, suffix, message):
    with pytest.raises(TradesimError, match=message):
        find_strategy(write(source) + suffix)


def test_a_missing_file_is_named():
    with pytest.raises(TradesimError, match=r"Cannot read absent\.py"):
        find_strategy("absent.py:Mine")


def test_a_file_imports_from_the_working_folder(write, tmp_path, monkeypatch):
    write("PERIOD = 9", "shared_parts/periods.py")
    write("from shared_parts.periods import PERIOD\n" + ONE.replace("5", "PERIOD"), "ideas/mine.py")
    monkeypatch.chdir(tmp_path)
    assert find_strategy("ideas/mine.py").params.period == 9
