"""The commands that lead from a test to trading."""

from typing import Any

import click

import tradesim
from tradesim.base.errors import TradesimError
from tradesim.commands import grouping
from tradesim.commands.options import (
    FILE,
    choice_options,
    full_option,
    json_option,
    market_options,
    settings_options,
    workspace_option,
)
from tradesim.commands.output import out_option, present, run_job

_agent = click.option("--agent", metavar="NAME", help="bac, smac, linear, or FILE.py:Class.")
_model = click.option("--model", metavar="ID", help="A stored model.  [default: the agent's newest for this market]")
_rule = click.option("--strategy", metavar="NAME", help="A rule: a built-in one such as ma-cross, or FILE.py:function.")
_name = click.option("--name", required=True, metavar="NAME", help="The session.")


def _read_positions(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> object:
    try:
        held = {symbol: float(lots) for symbol, _, lots in (text.rpartition("=") for text in texts)}
    except ValueError:
        raise TradesimError("--position is LOTS, or in a basket SYMBOL=LOTS, such as EURUSD=-0.5.") from None
    if len(held) < len(texts):
        raise TradesimError("--position gives a symbol twice. Give each one's net position once.")
    return held[""] if list(held) == [""] else held or None


@grouping.command()
@_agent
@_model
@_rule
@click.option(
    "--position",
    multiple=True,
    callback=_read_positions,
    metavar="[SYMBOL=]LOTS",
    help="Held now; negative when short.",
)
@market_options
@settings_options
def signal(**arguments: Any) -> None:
    """Give the targets for the next bar, and say why.

    Every row of the file counts as a closed bar. --deposit is the present equity.

    \b
    Example:
      tradesim signal --agent smac --data EURUSD_H1.csv --position 0.5
    """
    run_job("signal", arguments)


@grouping.command()
@_name
@_agent
@_model
@_rule
@click.option("--broker", type=click.Choice(["paper", "mt5"]), help="Where it deals.  [default: paper]")
@click.option("--once", is_flag=True, help="Handle the bars that are new, report and exit.")
@click.option("--stop", is_flag=True, help="Close its positions and end it for good, even while it runs elsewhere.")
@click.option("--daily-loss", type=float, metavar="PCT", help="Then no new risk that day.  [default: 5 at a broker]")
@click.option("--real-money", is_flag=True, help="Allow an account that is not a demo.")
@click.option("--unproven", is_flag=True, help="On one, allow a trader with no favourable out-of-sample verdict.")
@click.option("--swap-model", metavar="ID", help="Let this model take over.")
@click.option("--accept-revision", is_flag=True, help="Trade on, though bars have changed since they were traded.")
@market_options
@settings_options
@full_option
@out_option
def trade(**arguments: Any) -> None:
    """Run a trading session, or resume it: on paper, or at MetaTrader 5.

    --data is a file that grows, or a live source such as mt5:EURUSD or binance:BTC/USDT. The session decides on each
    bar that closes. Ctrl-C leaves it as it is, to be resumed by its name alone.

    \b
    Examples:
      tradesim trade --name first --agent smac --data EURUSD_H1.csv --from 2024-01-01 --once
      tradesim trade --name demo --agent smac --broker mt5 --data mt5:EURUSD
      tradesim trade --name demo --stop
    """
    run_job("trade", arguments)


@grouping.command()
@_name
@click.option("--agent", metavar="FILE.py:Class", help="Your own agent, if the session runs one.")
@click.option("--test-bars", type=int, metavar="N", help="The last bars, to compare on.  [default: half the new ones]")
@choice_options
@click.option("--device", default="auto", metavar="NAME", help="auto (CUDA if there is one), cpu, cuda or cuda:N.")
@workspace_option
@json_option
@out_option
def retrain(**arguments: Any) -> None:
    """Train a session's model on with the newer bars, and compare the two on bars that neither saw.

    The session keeps its model until trade is given --swap-model.

    \b
    Example:
      tradesim retrain --name demo
    """
    run_job("retrain", arguments)


@grouping.command()
@click.argument("sources", metavar="SOURCE:SYMBOL...", nargs=-1)
@click.option("--timeframe", default="H1", show_default=True, metavar="NAME", help="The length of a bar.")
@click.option("--from", "start", metavar="DATE", help="The first day of a new file.  [default: 50,000 bars back]")
@click.option("--to", "end", metavar="DATE", help="The day to stop before.  [default: up to now]")
@click.option("--out", type=FILE, default=".", metavar="DIR", help="Where the files are.  [default: this folder]")
@json_option
def download(sources: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Write or extend files of closed bars, from MetaTrader 5 or an exchange.

    SOURCE is mt5, or an exchange as ccxt names it. From MetaTrader, the broker's sizes and swaps are written too.

    \b
    Examples:
      tradesim download mt5:EURUSD mt5:XAUUSD --from 2015-01-01
      tradesim download binance:BTC/USDT --timeframe H4 --out coins
    """
    from tradesim.reports.progress import terminal_progress

    with terminal_progress() as progress:
        done = tradesim.download(*sources, **arguments, progress=progress)
    present(done, as_json)
