"""``tradesim tune``: a search over settings."""

from pathlib import Path
from typing import Any

import click

from tradesim.commands.loading import lasting_imports
from tradesim.commands.options import file_option, market_options, settings_options
from tradesim.commands.output import check_out, present
from tradesim.commands.studies import executor_options, study_arguments, trader_options
from tradesim.out_folder import PAGE_FILE, SETTINGS_FILE, TUNING_FILES


@click.command()
@trader_options
@click.option("--trials", type=int, metavar="N", help="How many sets of values to try.  [default: 24]")
@click.option("--batch", type=int, metavar="N", help="Trials proposed, and so run, at once.  [default: 8]")
@click.option("--prune/--no-prune", default=True, help="Stop trials that start in the worse half.  [default: prune]")
@executor_options
@market_options
@settings_options
@file_option("--out", metavar="DIR", help="Write best.toml, report.html and report.json here.")
def tune(as_json: bool, out: Path | None, **arguments: Any) -> None:
    """Search for the best settings, and say whether the best is just the luckiest.

    --from and --to bound all the bars that the search reads; with no dates it leaves the last 20% for a test. An agent
    has default ranges, and a strategy needs --vary. Finished trials are kept, so the same command resumes.

    \b
    Examples:
      tradesim tune --agent bac --data EURUSD_H1.csv --to 2023-01-01 --jobs 2
      tradesim tune --strategy ma-cross --vary fast=2..20 --vary slow=30..200:10 --out tuned
      tradesim backtest --strategy ma-cross --config tuned/best.toml --from 2021-12-06
    """
    check_out(out, (*TUNING_FILES, PAGE_FILE))
    with lasting_imports():
        from tradesim.api.study_reports import TuningReport
        from tradesim.api.tuning import tune as run_tuning
        from tradesim.files import write_atomically
        from tradesim.reports.progress import terminal_progress
        from tradesim.reports.tuning import settings_toml
        from tradesim.workspace.folder import Workspace

    given = study_arguments(arguments, "trials", "batch", "prune")
    with terminal_progress() as progress:
        study = run_tuning(**arguments, **given, progress=progress)
    if out:
        settings_file = out.expanduser() / SETTINGS_FILE
    else:
        name = f"{study.id}-trial-{study.best.number}.toml"
        settings_file = Workspace(given.get("workspace")).folder / "tuned" / name
        write_atomically(settings_file, settings_toml(study).encode())
    present(TuningReport(study, settings_file), as_json, out)
