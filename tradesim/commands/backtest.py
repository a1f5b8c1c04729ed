"""``tradesim backtest``: test an agent or a strategy."""

import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from tradesim.commands.loading import lasting_imports
from tradesim.commands.options import market_options, read_settings, settings_options
from tradesim.commands.output import check_out, out_option, present


@click.command()
@click.option("--agent", metavar="NAME", help="bac, smac, linear, or FILE.py:Class.")
@click.option("--model", metavar="ID", help="A stored model.  [default: the agent's newest for this market]")
@click.option("--strategy", metavar="NAME", help="buy-and-hold, ma-cross, rsi-reversal, random, or FILE.py:Class.")
@click.option("--sample", is_flag=True, help="Draw the agent's actions at random from its policy, not at its mean.")
@click.option("--engine", type=click.Choice(["backtrader", "batch"]), default="backtrader", help="Both deal alike.")
@market_options
@settings_options
@out_option
def backtest(
    config: Path | None, assignments: tuple[str, ...], as_json: bool, out: Path | None, **arguments: Any
) -> None:
    """Test an agent or a strategy, and report as MetaTrader 5 does.

    An agent with no model for the market is first trained on all the bars before the test. With no --from, an
    agent is tested on the last 20% of the bars, and a strategy on all of them.

    \b
    Examples:
      tradesim backtest --agent smac
      tradesim backtest --agent bac --data EURUSD_H1.csv --from 2023-06-01 --to 2023-07-01
      tradesim backtest --strategy ma-cross --set fast=20 --data EURUSD_H1.csv --out cross
    """
    check_out(out)
    with lasting_imports():
        from tradesim.api.testing import NotStoredError
        from tradesim.api.testing import backtest as run_backtest
        from tradesim.reports.progress import terminal_progress

        import_module("tradesim.strategies")
        if arguments["agent"] or arguments["model"]:
            import_module("tradesim.api.agent_testing")

    try:
        # Users' strategies and agents print.
        with terminal_progress() as progress, redirect_stdout(sys.stderr if as_json else sys.stdout):
            result = run_backtest(settings=read_settings(config, assignments), progress=progress, **arguments)
    except NotStoredError as error:
        present(error.result, as_json, out)  # A full disk must not cost the shown result too.
        raise
    present(result, as_json, out)
