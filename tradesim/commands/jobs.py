"""The commands that run one trader."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import tradesim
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
from tradesim.commands.output import out_option, run_job


@grouping.command()
@click.option("--agent", metavar="NAME", help="bac, smac, linear, or FILE.py:Class.")
@click.option("--model", metavar="ID", help="A stored model.  [default: the agent's newest for this market]")
@click.option("--strategy", metavar="NAME", help="buy-and-hold, ma-cross, rsi-reversal, random, or FILE.py:name.")
@click.option("--sample", is_flag=True, help="Draw the agent's actions at random from its policy, not at its mean.")
@click.option("--engine", type=click.Choice(["backtrader", "batch"]), help="For agents and rules. Both deal alike.")
@market_options
@settings_options
@full_option
@out_option
def backtest(**arguments: Any) -> None:
    """Test an agent or a strategy, and report as MetaTrader 5 does.

    An agent with no model for the market is first trained on all the bars before the test. With no --from, an
    agent is tested on the last 20% of the bars, and a strategy on all of them.

    \b
    Examples:
      tradesim backtest --agent smac
      tradesim backtest --agent bac --data EURUSD_H1.csv --from 2023-06-01 --to 2023-07-01
      tradesim backtest --strategy ma-cross --set fast=20 --data EURUSD_H1.csv --out cross
    """
    run_job("backtest", arguments)


@grouping.command()
@click.option("--passes", type=int, default=300, show_default=True, metavar="N", help="How many to play.")
@click.option("--agent", metavar="NAME", help="Play with its newest model, if it has one: bac, smac or FILE.py:Class.")
@click.option("--min-profit", type=float, metavar="MONEY", help="Store only the passes that made this much.")
@click.option("--keep", type=int, metavar="N", help="Keep the newest N on the same terms.  [default: 500]")
@market_options
@settings_options
def collect(**arguments: Any) -> None:
    """Play passes over the bars, and store them for training.

    Without a trained agent, each pass is played by a fresh random network. With no dates, the last 20% of the bars
    are left for the test.

    \b
    Examples:
      tradesim collect --passes 300
      tradesim collect --passes 300 --data EURUSD_H1.csv --from 2023-01-01 --to 2023-06-01
    """
    run_job("collect", arguments)


@grouping.command()
@click.option("--agent", required=True, metavar="NAME", help="bac, smac, linear, or your own as FILE.py:Class.")
@click.option("--fresh", is_flag=True, help="Start over, even if the same training was run before.")
@market_options
@settings_options
def train(**arguments: Any) -> None:
    """Train an agent, and save it as a new model.

    It starts from the stored passes. Run again, it resumes if it was interrupted, and otherwise trains on; earlier
    models are kept. With no dates, the last 20% of the bars are left for the test.

    \b
    Example:
      tradesim train --agent bac --data EURUSD_H1.csv --from 2023-01-01 --to 2023-06-01
    """
    run_job("train", arguments, lambda model: replace(tradesim.report(model), title="Saved model"))


@grouping.command()
@click.option("--agent", metavar="NAME", help="bac, smac, linear, or your own as FILE.py:Class.")
@click.option("--model", metavar="ID", help="A stored model.  [default: the agent's newest for this market]")
@click.option("--out", type=FILE, default=".", metavar="DIR", help="Where to write.  [default: this folder]")
@market_options
@choice_options
@workspace_option
@json_option
def export(out: Path, **arguments: Any) -> None:
    """Write a trained model as ONNX, with a guide to its inputs and outputs, and sample vectors.

    The file is first checked against a backtest, through onnxruntime. It has not been run in a MetaTrader terminal.

    \b
    Example:
      tradesim export --agent bac --data EURUSD_H1.csv --out exported
    """
    run_job("export", arguments, out=out)
