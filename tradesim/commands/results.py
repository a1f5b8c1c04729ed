"""``tradesim results``: list, show or remove past backtests."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tradesim.commands.options import json_option, remove_option, workspace_option
from tradesim.commands.output import out_option, present
from tradesim.errors import TradesimError

if TYPE_CHECKING:
    from tradesim.api.stored import Kind


@click.command()
@click.argument("result_id", metavar="[ID]", required=False)
@remove_option
@workspace_option
@json_option
@out_option
def results(
    result_id: str | None, names: tuple[str, ...], workspace: Path | None, as_json: bool, out: Path | None
) -> None:
    """List or remove past backtests, or show one again.

    \b
    Examples:
      tradesim results
      tradesim results test-5be07a41 --out june
    """
    from tradesim.api.stored import load_result

    check_one_job(result_id, names, out)
    if result_id:
        present(load_result(result_id, workspace=workspace), as_json, out)
    else:
        list_or_remove("results", names, workspace, as_json)


def check_one_job(shown_id: str | None, names: tuple[str, ...], out: Path | None) -> None:
    if (shown_id and names) or (out and not shown_id):
        raise TradesimError("Give either an ID to show, which --out needs, or --remove ID.")


def list_or_remove(kind: "Kind", names: tuple[str, ...], workspace: Path | None, as_json: bool) -> None:
    from tradesim.api.stored import list_stored, remove_stored
    from tradesim.reports.stored import show_removed, show_rows
    from tradesim.workspace.folder import Workspace

    if names:
        show_removed(remove_stored(kind, *names, workspace=workspace), as_json)
    else:
        show_rows(kind, list_stored(kind, workspace=workspace), Workspace(workspace), as_json)
