"""``tradesim results``: list, show or remove past backtests."""

from pathlib import Path

import click

from tradesim.commands.backtest import out_option, present
from tradesim.commands.options import json_option, remove_option, workspace_option
from tradesim.errors import TradesimError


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
    from tradesim.reports.stored import result_rows, show_removed, show_rows
    from tradesim.workspace.cards import result_shelf
    from tradesim.workspace.folder import Workspace
    from tradesim.workspace.removal import remove
    from tradesim.workspace.results import load_result

    if (result_id and names) or (out and not result_id):
        raise TradesimError("Give either an ID to show, which --out needs, or --remove ID.")
    folder = Workspace(workspace)
    if result_id:
        present(load_result(folder, result_id), as_json, out)
    elif names:
        show_removed(remove([result_shelf(folder)], names), as_json)
    else:
        show_rows("results", result_rows(folder), folder, as_json)
