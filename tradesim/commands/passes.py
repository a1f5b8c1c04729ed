"""``tradesim passes``: list or remove stored passes."""

from pathlib import Path

import click

from tradesim.commands.options import json_option, remove_option, workspace_option


@click.command()
@remove_option
@workspace_option
@json_option
def passes(names: tuple[str, ...], workspace: Path | None, as_json: bool) -> None:
    """List or remove the passes that collect stored.

    \b
    Examples:
      tradesim passes
      tradesim passes --remove EURUSD-H1
    """
    from tradesim.reports.stored import passes_rows, show_removed, show_rows
    from tradesim.workspace.cards import passes_shelf
    from tradesim.workspace.folder import Workspace
    from tradesim.workspace.removal import remove

    folder = Workspace(workspace)
    if names:
        show_removed(remove([passes_shelf(folder)], names), as_json)
    else:
        show_rows("passes", passes_rows(folder), folder, as_json)
