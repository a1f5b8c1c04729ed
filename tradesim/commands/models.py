"""``tradesim models``: list, show or remove trained models."""

from pathlib import Path

import click

from tradesim.commands.options import json_option, remove_option, workspace_option
from tradesim.commands.output import out_option, present
from tradesim.commands.results import check_one_job, list_or_remove


@click.command()
@click.argument("model_id", metavar="[ID]", required=False)
@remove_option
@workspace_option
@json_option
@out_option
def models(
    model_id: str | None, names: tuple[str, ...], workspace: Path | None, as_json: bool, out: Path | None
) -> None:
    """List or remove trained models and unfinished trainings, or show how one was trained.

    \b
    Examples:
      tradesim models
      tradesim models bac-1f3a9c02 --out curves
      tradesim models --remove bac-1f3a9c02
    """
    from tradesim.api.stored import describe_model

    check_one_job(model_id, names, out)
    if model_id:
        present(describe_model(model_id, workspace=workspace), as_json, out)
    else:
        list_or_remove("models", names, workspace, as_json)
