"""``tradesim compare``: past backtests side by side."""

from pathlib import Path

import click

from tradesim.commands.options import json_option, workspace_option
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
    from tradesim.api.comparing import compare as compare_results

    present(compare_results(*result_ids, workspace=workspace), as_json, out)
