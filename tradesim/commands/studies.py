"""The commands that run many trainings and tests."""

from typing import TYPE_CHECKING, Any

import click

import tradesim
from tradesim.base.errors import TradesimError
from tradesim.base.out_folder import PAGE_FILE, REPORT_FILES, SETTINGS_FILE, TUNING_FILES
from tradesim.base.text import printable
from tradesim.commands import grouping
from tradesim.commands.options import Command, file_option, full_option, market_options, settings_options
from tradesim.commands.output import run_job

if TYPE_CHECKING:
    from tradesim.reports.report import Report


def _read_ranges(context: click.Context, option: click.Parameter, assignments: tuple[str, ...]) -> dict[str, str]:
    ranges: dict[str, str] = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if not (key and text):
            raise TradesimError(f"--vary {assignment} must be KEY=RANGE, such as --vary fast=5,10,20.")
        if key in ranges:
            raise TradesimError(f"--vary names {key} twice. List its values together: --vary {key}=5,10,20.")
        ranges[key] = text
    return ranges


def _read_trials(context: click.Context, option: click.Parameter, text: str | None) -> int | str | None:
    return int(text) if text and text.lstrip("-").isdecimal() else text


def trader_options(command: Command) -> Command:
    agent = click.option("--agent", metavar="NAME", help="bac, smac, linear, or FILE.py:Class.")
    strategy = click.option("--strategy", metavar="NAME", help="A built-in one, such as ma-cross, or FILE.py:name.")
    spellings = "Values to try: 5,10,20 or 20..100 or 20..100:10 or 1e-4..1e-2:log. May be repeated."
    vary = click.option("--vary", multiple=True, callback=_read_ranges, metavar="KEY=RANGE", help=spellings)
    goals = "What picks among them: sharpe, profit-factor, recovery-factor, net-profit or FILE.py:function."
    objective = click.option("--objective", metavar="NAME", help=f"{goals}  [default: sharpe]")
    return agent(strategy(vary(objective(command))))


def executor_options(command: Command) -> Command:
    jobs = click.option("--jobs", type=int, default=1, metavar="N", help="Run this many at once.  [default: 1]")
    cluster = click.option("--cluster", metavar="ADDRESS", help="Run the jobs on this Dask scheduler's workers.")
    return jobs(cluster(command))


@grouping.command()
@trader_options
@click.option("--folds", type=int, metavar="N", help="Cut the tested span into this many.  [default: 4]")
@click.option("--test-bars", type=int, metavar="N", help="Or else into folds of this length.")
@click.option(
    "--train-bars", type=int, metavar="N", help="Bars to train on.  [default: all for an agent, 12000 for a strategy]"
)
@click.option("--gap-bars", type=int, metavar="N", help="Bars left out between training and test.  [default: 24]")
@click.option("--anchored", is_flag=True, help="Start every fold's training at the same bar, so that it grows.")
@click.option("--seeds", type=int, metavar="N", help="How many, counting from --seed.  [default: 3]")
@executor_options
@market_options
@settings_options
@full_option
@file_option("--out", metavar="DIR", help="Write the stitched run's report and files here.")
def walkforward(**arguments: Any) -> None:
    """Retrain fold by fold, and test on one stitched out-of-sample run.

    --from and --to bound the tested span; with no --from it is the last 20% of the bars. Each fold trains an agent
    afresh, or picks a strategy's parameters from --vary, on earlier bars only. Finished folds are kept, so the same
    command resumes.

    \b
    Examples:
      tradesim walkforward --agent bac --jobs 2
      tradesim walkforward --agent smac --data EURUSD_H1.csv --from 2020-01-01 --folds 8 --seeds 5
      tradesim walkforward --strategy ma-cross --vary fast=5,10,20 --vary slow=40..100:20
    """
    run_job("walk_forward", arguments, tradesim.report)


@grouping.command()
@trader_options
@click.option(
    "--trials",
    callback=_read_trials,
    metavar="N|all",
    help="How many sets of values to try, or the whole grid.  [default: 24]",
)
@click.option("--batch", type=int, metavar="N", help="Trials proposed, and so run, at once.  [default: 8]")
@click.option("--prune/--no-prune", default=True, help="Stop trials that start in the worse half.  [default: prune]")
@executor_options
@market_options
@settings_options
@file_option("--out", metavar="DIR", help="Write best.toml, report.html and report.json here.")
def tune(**arguments: Any) -> None:
    """Search for the best settings, and say whether the best is just the luckiest.

    --from and --to bound all the bars that the search reads; with no dates it leaves the last 20% for a test. An agent
    has default ranges, and a strategy needs --vary. Finished trials are kept, so the same command resumes.

    \b
    Examples:
      tradesim tune --agent bac --data EURUSD_H1.csv --to 2023-01-01 --jobs 2
      tradesim tune --strategy ma-cross --vary fast=2..20 --vary slow=30..200:10 --trials all --out tuned
      tradesim backtest --strategy ma-cross --config tuned/best.toml --from 2021-12-06
    """
    out = arguments["out"]

    def with_settings_file(study: Any) -> Report:
        from tradesim.base.files import write_atomically
        from tradesim.reports.tuning import TuningReport, settings_toml
        from tradesim.workspace.folder import Workspace

        if out:
            return TuningReport(study, out.expanduser() / SETTINGS_FILE)
        file = Workspace(arguments["workspace"]).folder / "tuned" / f"{study.id}-trial-{study.best.number}.toml"
        write_atomically(file, settings_toml(study).encode())
        return TuningReport(study, file)

    tuned = run_job("tune", arguments, with_settings_file, out_files=(*TUNING_FILES, PAGE_FILE))
    if not arguments["as_json"]:
        click.echo(printable(f"\nThe best settings are in a file: --config {tuned.settings_file}"))


@grouping.command()
@click.argument("agent", type=click.Choice(["bac", "smac"], case_sensitive=False))
@click.option("--seeds", type=int, default=5, show_default=True, metavar="N", help="How many, counting from --seed.")
@executor_options
@market_options
@settings_options
@file_option("--out", metavar="DIR", help="Write report.html and report.json here.")
def reproduce(**arguments: Any) -> None:
    """Repeat an article's training and test over several seeds, beside its own figures.

    It needs EURUSD H1 bars from December 2022 to August 2023, and uses the article's recipe unless told otherwise.
    A seed takes minutes. Finished seeds are kept, so the same command resumes.

    \b
    Example:
      tradesim reproduce bac --data EURUSD_H1.csv --seeds 5 --jobs 2
    """
    if not arguments["data"]:
        raise TradesimError("reproduce needs real bars: pass --data with EURUSD H1 from December 2022 to August 2023.")
    if arguments["start"] or arguments["end"]:
        raise TradesimError("The article fixes the dates, so reproduce takes no --from or --to.")
    run_job("reproduce", arguments, tradesim.report, out_files=REPORT_FILES)
