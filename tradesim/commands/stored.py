"""The commands on what a workspace holds."""

from pathlib import Path
from typing import Any

import click

import tradesim
from tradesim.base.errors import TradesimError
from tradesim.base.text import printable
from tradesim.commands.options import full_option, json_option, remove_option, workspace_option
from tradesim.commands.output import out_option, present


@click.command()
@click.argument("result_ids", metavar="ID ID...", nargs=-1)
@workspace_option
@json_option
@out_option
def compare(result_ids: tuple[str, ...], workspace: Path | None, as_json: bool, out: Path | None) -> None:
    """Set past backtests side by side.

    It says when they are not comparable: on other bars, at other costs, or in-sample. `tradesim results` lists the ids.

    \b
    Example:
      tradesim compare test-5be07a41 test-0c9d22f6
    """
    present(tradesim.compare(*result_ids, workspace=workspace), as_json, out)


@click.command()
@click.argument("shown_id", metavar="[ID]", required=False)
@remove_option
@workspace_option
@json_option
@full_option
@out_option
def models(**arguments: Any) -> None:
    """List or remove trained models and unfinished trainings, or show how one was trained.

    \b
    Examples:
      tradesim models
      tradesim models bac-1f3a9c02 --out curves
      tradesim models --remove bac-1f3a9c02
    """
    _manage("models", **arguments)


@click.command()
@remove_option
@workspace_option
@json_option
def passes(**arguments: Any) -> None:
    """List or remove the passes that collect stored.

    \b
    Examples:
      tradesim passes
      tradesim passes --remove EURUSD-H1
    """
    _manage("passes", **arguments)


@click.command()
@click.argument("shown_id", metavar="[ID]", required=False)
@remove_option
@workspace_option
@json_option
@full_option
@out_option
def results(**arguments: Any) -> None:
    """List or remove past backtests, or show one again.

    \b
    Examples:
      tradesim results
      tradesim results test-5be07a41 --out june
    """
    _manage("results", **arguments)


@click.command()
@remove_option
@workspace_option
@json_option
def studies(**arguments: Any) -> None:
    """List or remove the finished jobs that let a study resume.

    \b
    Examples:
      tradesim studies
      tradesim studies --remove EURUSD-H1
    """
    _manage("studies", **arguments)


def _manage(
    kind: Any,
    names: tuple[str, ...],
    workspace: Path | None,
    as_json: bool,
    shown_id: str | None = None,
    out: Path | None = None,
    full: bool = False,
) -> None:
    """Show one stored thing, remove some, or list all."""
    from tradesim.reports.files import json_text
    from tradesim.reports.stored import show_rows
    from tradesim.workspace.folder import Workspace

    if (shown_id and names) or (out and not shown_id):
        raise TradesimError("Give either an ID to show, which --out needs, or --remove ID.")
    if shown_id:
        load = tradesim.describe_model if kind == "models" else tradesim.load_result
        present(load(shown_id, workspace=workspace), as_json, out, full)
    elif names:
        removed = tradesim.remove_stored(kind, *names, workspace=workspace)
        click.echo(json_text({"removed": removed}) if as_json else printable(f"Removed {', '.join(removed)}."))
    elif as_json:
        click.echo(json_text({kind: tradesim.list_stored(kind, workspace=workspace)}))
    else:
        show_rows(kind, tradesim.list_stored(kind, workspace=workspace), Workspace(workspace))
