"""Options that are spelled alike wherever they apply."""

import functools
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from tradesim.base.errors import TradesimError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
FILE = click.Path(path_type=Path)


def _together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


def _once(context: click.Context, option: click.Parameter, values: tuple[object, ...]) -> object:
    if len(values) > 1:
        raise click.UsageError(f"{option.opts[0]} was given {len(values)} times. Give it once.", context)
    return values[0] if values else None


def _all_given(context: click.Context, option: click.Parameter, values: tuple[object, ...]) -> object:
    return values[0] if len(values) == 1 else values or None


def file_option(*names: str, **attributes: Any) -> Decorator:
    """Return an option that names one file or folder. Click alone would drop all but the last of several."""
    return click.option(*names, **{"type": FILE, "multiple": True, "callback": _once, **attributes})


def _shorthand(name: str, **attributes: Any) -> Decorator:
    """Return an option that stands for ``--set`` of the setting of its name."""

    def note(context: click.Context, option: click.Parameter, value: object) -> None:
        if value is not None:
            context.meta.setdefault("shorthands", []).append(f"{option.name}={value}")

    # Eager, so that it is noted before --set is read.
    return click.option(name, callback=note, is_eager=True, expose_value=False, **attributes)


def _with_shorthands(context: click.Context, _: click.Parameter, assignments: tuple[str, ...]) -> tuple[str, ...]:
    return (*assignments, *context.meta.pop("shorthands", ()))


json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON on standard output.")
full_option = click.option("--full", is_flag=True, help="Print every figure and note, not one screen.")
workspace_option = file_option(
    "--workspace",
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
    click.option(
        "--columns", "column_order", metavar="NAMES", help="The file's columns: time,open,high,low,close,skip."
    ),
)
market_options = _together(
    file_option(
        "--data",
        callback=_all_given,
        metavar="FILE",
        help="The bars. Several, or a folder, make a basket.  [default: a synthetic market]",
    ),
    click.option("--from", "start", metavar="DATE", help="The first day, such as 2023-06-01."),
    click.option("--to", "end", metavar="DATE", help="The day to stop before, as in MetaTrader."),
    click.option("--symbol", metavar="NAME", help="What the bars are of.  [default: from the file's name]"),
    click.option("--like", metavar="NAME", help="Trade an unlisted symbol on a listed one's terms, such as SHARE."),
    file_option("--symbols", metavar="FILE.toml", help="Your own symbols, or changes to the built-in."),
    reading_options,
    click.option("--higher-timeframe", metavar="NAME", help="Give a strategy these longer bars too, as self.data1."),
    click.option("--column", "columns", multiple=True, metavar="TITLE", help="Read this column too, for features."),
    file_option("--detail", metavar="FILE", help="Finer bars, such as M1, that settle stops and targets."),
    click.option("--deposit", type=float, metavar="MONEY", help="The opening balance.  [default: 10000]"),
    click.option(
        "--account", type=click.Choice(["netting", "hedging"]), help="Hedging holds both sides.  [default: netting]"
    ),
    click.option("--currency", type=str.upper, metavar="CODE", help="The account's currency.  [default: USD]"),
    file_option("--rate", type=str, metavar="PAIR=PRICE|FILE", help="Converts a cross's profit, such as GBPUSD=1.27."),
    click.option("--spread", metavar="POINTS|recorded", help="[default: typical or recorded, wider at the rollover]"),
    click.option("--commission", metavar="MONEY|PCT%", help="Each way: for one lot, or of a deal's value, as 0.05%."),
    click.option("--swap", type=float, nargs=2, metavar="LONG SHORT", help="Points a night, negative when paid."),
    click.option("--slippage", type=int, metavar="POINTS", help="Lost on each market order and stop.  [default: 0]"),
    click.option("--leverage", type=float, metavar="N", help="[default: 100]"),
    click.option("--stop-out", "stop_out_pct", type=float, metavar="PCT", help="The margin level.  [default: 50]"),
)
choice_options = _together(
    click.option("--recipe", metavar="NAME", help="A named set of the agent's settings: default, classic or article."),
    file_option("--config", metavar="FILE.toml", help="Settings, or a strategy's parameters."),
    click.option(
        "--set",
        "assignments",
        multiple=True,
        callback=_with_shorthands,
        metavar="KEY=VALUE",
        help="One setting. May be repeated.",
    ),
    _shorthand(
        "--risk",
        type=float,
        metavar="PCT",
        help="An agent's largest position gives this yearly volatility on present equity.  [default: 15]",
    ),
    _shorthand(
        "--max-drawdown",
        type=float,
        metavar="PCT",
        help="Past this fall from its peak, an agent goes flat for good.  [default: 25]",
    ),
    _shorthand("--side", type=click.Choice(["both", "long", "short"]), help="The side that an agent may hold."),
)
settings_options = _together(
    choice_options,
    click.option("--seed", type=int, metavar="N", help="The same seed gives the same result.  [default: 0]"),
    click.option("--device", default="auto", metavar="NAME", help="auto (CUDA if there is one), cpu, cuda or cuda:N."),
    workspace_option,
    json_option,
)


def read_settings(config: Path | None, assignments: Sequence[str]) -> dict[str, object]:
    """Return the file's values, overridden by each ``KEY=VALUE``."""
    from tradesim.base.settings import read_toml

    values: dict[str, object] = read_toml(config) if config else {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise TradesimError(f"--set {assignment} must be KEY=VALUE, such as --set rounds=10.")
        values[key] = _value(text)
    return values


def _value(text: str) -> object:
    """Return a TOML value, a Python constant, or else the text itself."""
    constants = {"true": True, "false": False, "none": None}
    if text.lower() in constants:
        return constants[text.lower()]
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
