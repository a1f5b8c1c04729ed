"""Running a command's job, printing its report, and writing the files of ``--out``."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tradesim
from tradesim.base.errors import NotStoredError, TradesimError
from tradesim.base.out_folder import JOB_FILES, RUN_FILES, check_folder, is_ours
from tradesim.base.text import printable
from tradesim.commands.options import FILE, read_settings

if TYPE_CHECKING:
    from tradesim.reports.report import Report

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


def run_job(
    name: str,
    arguments: Mapping[str, Any],
    as_report: Callable[[Any], Report] = lambda report: report,
    out_files: Sequence[str] = RUN_FILES,
    **more: Any,
) -> Any:
    """Call the job of this name with the options that were given, then present and return its report."""
    given = {key: value for key, value in arguments.items() if value is not None}
    as_json, out, full = given.pop("as_json"), given.pop("out", None), given.pop("full", False)
    check_out(out, out_files)
    given["settings"] = read_settings(given.pop("config", None), given.pop("assignments"))
    from tradesim.reports.progress import terminal_progress

    try:
        # Users' strategies and agents print.
        with terminal_progress() as progress, redirect_stdout(sys.stderr if as_json else sys.stdout):
            report = as_report(getattr(tradesim, name)(given.pop("data", None), **given, **more, progress=progress))
    except NotStoredError as error:
        present(error.result, as_json, out, full)  # A full disk must not cost the shown result too.
        raise
    present(report, as_json, out, full)
    return report


def present(report: Report, as_json: bool, out: Path | None = None, full: bool = False) -> None:
    """Write the files and print. If one fails, as with a closed pipe, the other is still done."""
    from tradesim.reports.files import json_text

    try:
        page = report.save(out) if out else None
    finally:
        if as_json:
            click.echo(json_text(report.to_dict()))
        else:
            report.show(full=full)
    if page and not as_json:
        click.echo(f"Wrote {printable(str(page))}", err=True)
