"""``tradesim passes``: list or remove stored passes."""

from pathlib import Path

import click

from tradesim.commands.options import json_option, remove_option, workspace_option
from tradesim.commands.results import list_or_remove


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
    list_or_remove("passes", names, workspace, as_json)
