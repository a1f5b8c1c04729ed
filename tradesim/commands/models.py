"""``tradesim models``: list or remove trained models."""

from pathlib import Path

import click

from tradesim.commands.options import json_option, remove_option, workspace_option


@click.command()
@remove_option
@workspace_option
@json_option
def models(names: tuple[str, ...], workspace: Path | None, as_json: bool) -> None:
    """List or remove trained models and unfinished trainings.

    \b
    Examples:
      tradesim models
      tradesim models --remove bac-1f3a9c02
    """
    from tradesim.reports.stored import model_rows, show_removed, show_rows
    from tradesim.workspace.folder import Workspace
    from tradesim.workspace.removal import remove_models

    folder = Workspace(workspace)
    if names:
        show_removed(remove_models(folder, names), as_json)
    else:
        show_rows("models", model_rows(folder), folder, as_json)
