"""``tradesim backtest``: test an agent or a strategy."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tradesim.commands.options import FILE, market_options, read_settings, settings_options
from tradesim.errors import TradesimError

if TYPE_CHECKING:
    from tradesim.results import Backtest

out_option = click.option("--out", type=FILE, metavar="DIR", help="Write report.json, deals.csv and equity.csv here.")


@click.command()
@click.option("--agent", metavar="NAME", help="bac or smac.")
@click.option("--model", metavar="ID", help="A stored model.  [default: the agent's newest for this market]")
@click.option("--strategy", metavar="NAME", help="buy-and-hold, ma-cross, rsi-reversal, random, or FILE.py:Class.")
@click.option("--sample", is_flag=True, help="Draw the agent's actions at random from its policy, not at its mean.")
@click.option("--engine", type=click.Choice(["backtrader", "batch"]), default="backtrader", help="Both deal alike.")
@market_options
@settings_options
@out_option
def backtest(
    agent: str | None,
    model: str | None,
    strategy: str | None,
    sample: bool,
    engine: str,
    start: str | None,
    end: str | None,
    recipe: str | None,
    config: Path | None,
    assignments: tuple[str, ...],
    seed: int | None,
    device: str,
    workspace: Path | None,
    as_json: bool,
    out: Path | None,
    **market_arguments: Any,
) -> None:
    """Test an agent or a strategy, and report as MetaTrader 5 does.

    An agent with no model for the market is first trained on up to 12,000 bars before the test. With no --from, an
    agent is tested on the last 20% of the bars, and a strategy on all of them.

    \b
    Examples:
      tradesim backtest --agent smac
      tradesim backtest --agent bac --data EURUSD_H1.csv --from 2023-06-01 --to 2023-07-01
      tradesim backtest --strategy ma-cross --set fast=20 --data EURUSD_H1.csv
    """
    if bool(strategy) == bool(agent or model):
        raise TradesimError("Say what to test: either --agent (or --model), or --strategy.")
    if strategy and (recipe or sample or engine != "backtrader"):
        raise TradesimError("--recipe, --sample and --engine batch are for agents. A strategy runs on Backtrader.")
    if out and out.exists() and not out.is_dir():
        raise TradesimError(f"--out {out} is a file. Give a folder.")
    from tradesim.api.markets import load_market
    from tradesim.reports.progress import terminal_progress
    from tradesim.workspace.folder import Workspace
    from tradesim.workspace.results import other_trials, save_result

    settings, folder = read_settings(config, assignments), Workspace(workspace)
    market = load_market(**market_arguments)
    if strategy:
        from tradesim.api.backtesting import backtest_strategy

        with redirect_stdout(sys.stderr if as_json else sys.stdout):  # Most strategies print.
            tested = backtest_strategy(market, strategy, start=start, end=end, parameters=settings, seed=seed)
    else:
        from tradesim.api.agent_testing import backtest_agent

        with terminal_progress() as progress:
            tested = backtest_agent(
                market,
                agent,
                model=model,
                start=start,
                end=end,
                sample=sample,
                engine=engine,
                recipe=recipe,
                settings=settings,
                seed=seed,
                device=device,
                workspace=workspace,
                progress=progress,
            )
    tested = replace(tested, other_trials=other_trials(folder, tested))
    # Neither a full disk nor a closed pipe may cost both the stored result and the shown one.
    try:
        save_result(folder, tested)
    finally:
        present(tested, as_json, out)


def present(tested: "Backtest", as_json: bool, out: Path | None) -> None:
    from tradesim.reports.files import json_text, report_json, write_report

    if as_json:
        click.echo(json_text(report_json(tested)))
    else:
        from rich.console import Console

        from tradesim.reports.terminal import show_backtest

        show_backtest(tested, Console())
    if out:
        write_report(tested, out)
