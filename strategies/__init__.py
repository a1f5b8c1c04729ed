"""The adapter that runs agents and rules in Backtrader, the built-in rules, and finding a user's strategy."""

import ast
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tradesim.base.errors import TradesimError
from tradesim.base.plugins import load_class, names_a_file, read_source, run_source, split_name
from tradesim.base.settings import suggestion
from tradesim.rules.signals import Rule
from tradesim.strategies.baselines import buy_and_hold, ma_cross, random_trader, rsi_reversal

BUILT_IN: dict[str, Callable[..., Any]] = {
    "buy-and-hold": buy_and_hold,
    "ma-cross": ma_cross,
    "rsi-reversal": rsi_reversal,
    "random": random_trader,
}


def find_strategy(name: str) -> type[Any]:
    """Return the Backtrader strategy that ``FILE.py:Class`` names."""
    import backtrader as bt

    return load_class(name, bt.Strategy)


def is_rule(name: str) -> bool:
    """Tell whether ``name`` means a rule and not a Backtrader strategy, without running any code."""
    return not names_a_file(name) or bool(_functions(name))


def find_rule(name: str) -> Rule:
    """Return a built-in rule by its name, or a user's by ``FILE.py:function``."""
    if not names_a_file(name):
        if name not in BUILT_IN:
            hint = suggestion(name, list(BUILT_IN))
            raise TradesimError(f"Unknown strategy {name!r}. {hint} Your own is FILE.py:Class or FILE.py:function.")
        return Rule(BUILT_IN[name], name, is_built_in=True)
    file, (function, *others) = split_name(name)[0], _functions(name)
    if others:
        raise TradesimError(
            f"{file} has the rules {', '.join([function, *others])}. Name one, as in {file}:{function}."
        )
    path = Path(file).expanduser()
    return Rule(getattr(run_source(path.resolve(), read_source(path)), function), function)


def _functions(name: str) -> list[str]:
    """Return the functions that ``name`` may mean. A file with a class, or one that cannot be read, is not asked."""
    file, wanted = split_name(name)
    try:
        body = ast.parse(read_source(Path(file).expanduser())).body
    except SyntaxError, ValueError:
        return []  # Loading it reports the line.
    functions = [node for node in body if isinstance(node, ast.FunctionDef)]
    if wanted in (node.name for node in functions):
        return [wanted]
    if any(isinstance(node, ast.ClassDef) for node in body):
        return []
    own = [one.name for one in functions if one.name[0] != "_" and "shared" not in map(ast.unparse, one.decorator_list)]
    if wanted and own:
        raise TradesimError(f"{file} has no function {wanted!r}. {suggestion(wanted, own)}")
    return own
