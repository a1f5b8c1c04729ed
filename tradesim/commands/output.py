"""What a command prints, and the files of ``--out``."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tradesim.commands.options import FILE
from tradesim.errors import TradesimError

if TYPE_CHECKING:
    from tradesim.api.reporting import Report

out_option = click.option(
    "--out", type=FILE, metavar="DIR", help="Write report.html, report.json and any CSV files here."
)


def check_out(out: Path | None) -> None:
    """Before the work, not after it."""
    if out and out.exists() and not out.is_dir():
        raise TradesimError(f"--out {out} is a file. Give a folder.")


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
