"""What a command prints, and the files of ``--out``."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tradesim.commands.options import FILE
from tradesim.errors import TradesimError
from tradesim.out_folder import JOB_FILES, RUN_FILES, check_folder, is_ours

if TYPE_CHECKING:
    from tradesim.api.reporting import Report

out_option = click.option(
    "--out", type=FILE, metavar="DIR", help="Write report.html, report.json and any CSV files here."
)


def check_out(out: Path | None, names: Sequence[str] = RUN_FILES) -> None:
    """Refuse, before the work starts, a folder in which writing the files ``names`` would fail or lose something."""
    if not out:
        return
    check_folder(out.expanduser(), names)
    given = [each.expanduser() for each in click.get_current_context().params.values() if isinstance(each, Path)]
    for path in given:
        if path.name in JOB_FILES and path.parent.resolve() == out.expanduser().resolve() and is_ours(path):
            raise TradesimError(
                f"--out {out} would replace the report that {path.name} belongs to, and this command reads that "
                "file. Give another folder."
            )


def present(report: "Report", as_json: bool, out: Path | None) -> None:
    """Write the files and print. If one fails, as with a closed pipe, the other is still done."""
    from tradesim.reports.files import json_text
    from tradesim.text import printable

    try:
        page = report.save(out) if out else None
    finally:
        if as_json:
            click.echo(json_text(report.to_dict()))
        else:
            report.show()
    if page and not as_json:
        click.echo(f"Wrote {printable(str(page))}", err=True)
