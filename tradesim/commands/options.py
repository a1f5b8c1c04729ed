"""Options that are spelled alike wherever they apply."""

import functools
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from tradesim.errors import TradesimError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
FILE = click.Path(path_type=Path)


def _together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON on standard output.")
workspace_option = click.option(
    "--workspace",
    type=FILE,
    metavar="DIR",
    help="Where models, passes and results are kept.  [default: $TRADESIM_WORKSPACE, or ./tradesim-workspace]",
)
remove_option = click.option(
    "--remove", "names", multiple=True, metavar="ID|MARKET", help="Remove one, or all of a market. May be repeated."
)
date_order_option = click.option(
    "--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 01/02/2024."
)
reading_options = _together(
    click.option("--timezone", metavar="ZONE", help="The clock of stamps that carry none: Europe/Athens, UTC+2, NY+7."),
    click.option("--timeframe", metavar="NAME", help="Build longer bars, such as H1, from the file's."),
    date_order_option,
)
market_options = _together(
    click.option("--data", type=FILE, metavar="FILE", help="The bars.  [default: a built-in synthetic market]"),
    click.option("--from", "start", metavar="DATE", help="The first day, such as 2023-06-01."),
    click.option("--to", "end", metavar="DATE", help="The day to stop before, as in MetaTrader."),
    click.option("--symbol", metavar="NAME", help="What the bars are of.  [default: from the file's name]"),
    click.option("--like", metavar="NAME", help="Trade an unlisted symbol on a listed one's terms, such as SHARE."),
    click.option("--symbols", type=FILE, metavar="FILE.toml", help="Your own symbols, or changes to the built-in."),
    reading_options,
    click.option("--column", "columns", multiple=True, metavar="TITLE", help="Read this column too, for features."),
    click.option("--detail", type=FILE, metavar="FILE", help="Finer bars, such as M1, that settle stops and targets."),
    click.option("--deposit", type=float, metavar="MONEY", help="The opening balance.  [default: 10000]"),
    click.option("--currency", type=str.upper, metavar="CODE", help="The account's currency.  [default: USD]"),
    click.option("--rate", metavar="PAIR=PRICE|FILE", help="Converts a cross's profit, such as GBPUSD=1.27."),
    click.option("--spread", metavar="POINTS|recorded", help="[default: typical or recorded, wider at the rollover]"),
    click.option("--commission", type=float, metavar="MONEY", help="For one lot, each way.  [default: 0]"),
    click.option("--swap", type=float, nargs=2, metavar="LONG SHORT", help="Points a night, negative when paid."),
    click.option("--slippage", type=int, metavar="POINTS", help="Lost on each market order and stop.  [default: 0]"),
    click.option("--leverage", type=float, metavar="N", help="[default: 100]"),
    click.option("--stop-out", "stop_out_pct", type=float, metavar="PCT", help="The margin level.  [default: 50]"),
)
"""All but ``start`` and ``end`` are arguments of ``load_market``."""
choice_options = _together(
    click.option("--recipe", metavar="NAME", help="A named set of the agent's settings: default or article."),
    click.option("--config", type=FILE, metavar="FILE.toml", help="Settings, or a strategy's parameters."),
    click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="One setting. May be repeated."),
)
settings_options = _together(
    choice_options,
    click.option("--seed", type=int, metavar="N", help="The same seed gives the same result.  [default: 0]"),
    click.option("--device", default="auto", metavar="NAME", help="auto (CUDA if there is one), cpu, cuda or cuda:N."),
    workspace_option,
    json_option,
)


def job_arguments(arguments: dict[str, Any], *own: str) -> dict[str, Any]:
    """Take out those of the job, which leaves those of ``load_market``. One not given keeps the job's default."""
    names = ("agent", "start", "end", "recipe", "seed", "device", "workspace", *own)
    given = {name: value for name in names if (value := arguments.pop(name)) is not None}
    return given | {"settings": read_settings(arguments.pop("config"), arguments.pop("assignments"))}


def read_settings(config: Path | None, assignments: Sequence[str]) -> dict[str, object]:
    """The file's values, overridden by each ``KEY=VALUE``."""
    from tradesim.settings import read_toml

    values: dict[str, object] = read_toml(config) if config else {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise TradesimError(f"--set {assignment} must be KEY=VALUE, such as --set rounds=10.")
        values[key] = _value(text)
    return values


def _value(text: str) -> object:
    """A TOML value, a Python constant, or else the text itself."""
    constants = {"true": True, "false": False, "none": None}
    if text.lower() in constants:
        return constants[text.lower()]
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
