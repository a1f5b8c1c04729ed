"""``tradesim studies``: list or remove the finished jobs of studies. Also the options that studies share."""

from pathlib import Path
from typing import Any

import click

from tradesim.commands.options import Command, job_arguments, json_option, remove_option, workspace_option
from tradesim.commands.results import list_or_remove
from tradesim.errors import TradesimError


def trader_options(command: Command) -> Command:
    agent = click.option("--agent", metavar="NAME", help="bac, smac, linear, or FILE.py:Class.")
    strategy = click.option("--strategy", metavar="NAME", help="A built-in one, such as ma-cross, or FILE.py:Class.")
    spellings = "Values to try: 5,10,20 or 20..100 or 20..100:10 or 1e-4..1e-2:log. May be repeated."
    vary = click.option("--vary", multiple=True, metavar="KEY=RANGE", help=spellings)
    return agent(strategy(vary(command)))


def executor_options(command: Command) -> Command:
    jobs = click.option("--jobs", type=int, default=1, metavar="N", help="Run this many at once.  [default: 1]")
    cluster = click.option("--cluster", metavar="ADDRESS", help="Run the jobs on this Dask scheduler's workers.")
    return jobs(cluster(command))


def study_arguments(arguments: dict[str, Any], *own: str) -> dict[str, Any]:
    given = job_arguments(arguments, "strategy", "jobs", "cluster", *own)
    return given | {"vary": _read_ranges(arguments.pop("vary"))}


def _read_ranges(assignments: tuple[str, ...]) -> dict[str, str]:
    ranges: dict[str, str] = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if not (key and text):
            raise TradesimError(f"--vary {assignment} must be KEY=RANGE, such as --vary fast=5,10,20.")
        if key in ranges:
            raise TradesimError(f"--vary names {key} twice. List its values together: --vary {key}=5,10,20.")
        ranges[key] = text
    return ranges


@click.command()
@remove_option
@workspace_option
@json_option
def studies(names: tuple[str, ...], workspace: Path | None, as_json: bool) -> None:
    """List or remove the finished jobs that let a study resume.

    \b
    Examples:
      tradesim studies
      tradesim studies --remove EURUSD-H1
    """
    list_or_remove("studies", names, workspace, as_json)
