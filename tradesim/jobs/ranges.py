"""The values that a study may try for a setting or a parameter."""

import itertools
import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from tradesim.base.errors import TradesimError

MAX_COMBINATIONS = 1_000
_MOST_VALUES = 50_000
GRID_POINTS = 5
"""A grid takes this many values from a range that has no step."""
_LARGEST = 10**12
_NUMBER = r"[-+]?(?:\d+\.\d+|\.\d+|\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER}) *\.\. *({_NUMBER})(?: *: *(log|{_NUMBER}))?")
_SPELLING = "Write 5,10,20 or 20..100, with a step as in 20..100:10, or on a log scale as in 1e-4..1e-2:log."

Values = dict[str, object]
Vary = Mapping[str, str | Sequence[object]]
"""For each name, a range as the command line spells it, or the values themselves."""


@dataclass(frozen=True)
class Choices:
    values: tuple[object, ...]

    def points(self) -> list[object]:
        return list(self.values)


@dataclass(frozen=True)
class Between:
    """Both ends are included. Whole numbers if the ends and the step are written as such."""

    low: float
    high: float
    step: float | None = None
    log: bool = False

    @property
    def is_whole(self) -> bool:
        return all(isinstance(number, int) for number in (self.low, self.high, self.step or 1))

    @property
    def steps(self) -> int:
        return int((self.high - self.low) / self.step + 1e-9) if self.step else GRID_POINTS - 1

    def at(self, index: int) -> float:
        if self.log:
            value: float = self.low * (self.high / self.low) ** (index / self.steps)
        else:
            value = self.low + index * (self.step or (self.high - self.low) / self.steps)
        return round(value) if self.is_whole else float(f"{round(value, 14):.10g}")

    def points(self) -> list[object]:
        return list(dict.fromkeys(map(self.at, range(min(self.steps, _MOST_VALUES) + 1))))


Space = dict[str, Choices | Between]


def read_space(vary: Vary, fixed: Mapping[str, object]) -> Space:
    """Read the ranges in the order of their names, so that the order of the options changes nothing."""
    for name in vary:
        if name in fixed:
            raise TradesimError(f"{name} is both varied and fixed. Take it out of --vary, or of --set and --config.")
        if name == "seed":
            raise TradesimError("A seed cannot be varied: the best seed is only the luckiest. Use --seed or --seeds.")
    return {name: _read(name, vary[name]) for name in sorted(vary)}


def in_whole_steps(space: Space) -> Space:
    """Return a space whose plain ranges of whole numbers take every one of them."""
    return {
        name: replace(each, step=1)
        if isinstance(each, Between) and each.is_whole and not (each.step or each.log)
        else each
        for name, each in space.items()
    }


def grid(space: Space, most: int = MAX_COMBINATIONS) -> list[Values]:
    points = [each.points() for each in space.values()]
    if math.prod(map(len, points)) > most:
        raise TradesimError(f"--vary makes more than {most:,} combinations. Take longer steps.")
    return [dict(zip(space, values, strict=True)) for values in itertools.product(*points)]


def _read(name: str, given: str | Sequence[object]) -> Choices | Between:
    if isinstance(given, str) and ".." in given and not given.strip().startswith(("'", '"')):
        return _between(name, given)
    if isinstance(given, range) and len(given) > _MOST_VALUES:
        raise TradesimError(f"--vary {name} has more than {_MOST_VALUES:,} values.")
    values = [_plain(name, value) for value in (_listed(given) if isinstance(given, str) else given)]
    if not values or "" in values:
        raise TradesimError(f"--vary {name} lacks a value. {_SPELLING}")
    return Choices(tuple({repr(value): value for value in values}.values()))


def _plain(name: str, value: object) -> object:
    """Return a value as JSON and TOML can hold it, since that is how a choice is stored and handed back."""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, list | tuple):
        return [_plain(name, item) for item in value]
    if value is None or isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise TradesimError(f"--vary {name} cannot take {value!r}. Give finite numbers, text, true, false, none or lists.")


def _listed(text: str) -> list[object]:
    try:
        values: list[object] = tomllib.loads(f"values = [{text}]")["values"]
    except tomllib.TOMLDecodeError:
        return [_word(word.strip()) for word in text.split(",")]
    return values


def _word(word: str) -> object:
    if re.fullmatch(_NUMBER, word):
        return _number(word)
    return {"true": True, "false": False, "none": None}.get(word.lower(), word)


def _number(text: str) -> float:
    return int(text) if re.fullmatch(r"[-+]?\d{1,30}", text) else float(text)


def _between(name: str, text: str) -> Between:
    match = _RANGE.fullmatch(text.strip())
    if not match:
        raise TradesimError(f"--vary {name}={text} is not a range. {_SPELLING}")
    low, high, is_log = _number(match[1]), _number(match[2]), match[3] == "log"
    step = None if is_log or not match[3] else _number(match[3])
    faults = {
        f"its ends must lie within {_LARGEST:,} of zero": max(abs(low), abs(high)) > _LARGEST,
        "its first end must be below its second": low >= high,
        "a log scale must start above zero": is_log and low <= 0,
        "its step must be above zero and fit between its ends": step is not None
        and not (high - low) / _LARGEST <= step <= (high - low) * (1 + 1e-9),
    }
    if fault := next((fault for fault, is_so in faults.items() if is_so), None):
        raise TradesimError(f"--vary {name}={text} is not a range: {fault}.")
    return Between(low, high, step, is_log)
