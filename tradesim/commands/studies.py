"""``tradesim studies``: list or remove the finished jobs of studies."""

from pathlib import Path

import click

from tradesim.commands.options import json_option, remove_option, workspace_option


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
    from tradesim.reports.stored import job_rows, show_removed, show_rows
    from tradesim.workspace.cards import job_shelf
    from tradesim.workspace.folder import Workspace
    from tradesim.workspace.removal import remove

    folder = Workspace(workspace)
    if names:
        show_removed(remove([job_shelf(folder)], names), as_json)
    else:
        show_rows("studies", job_rows(folder), folder, as_json)
