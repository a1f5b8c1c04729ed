"""``tradesim reproduce``: an article's test, over several seeds."""

from pathlib import Path
from typing import Any

import click

from tradesim.commands.loading import lasting_imports
from tradesim.commands.options import file_option, job_arguments, market_options, settings_options
from tradesim.commands.output import check_out, present
from tradesim.commands.studies import executor_options
from tradesim.errors import TradesimError
from tradesim.out_folder import REPORT_FILES


@click.command()
@click.argument("agent", type=click.Choice(["bac", "smac"], case_sensitive=False))
@click.option("--seeds", type=int, default=5, show_default=True, metavar="N", help="How many, counting from --seed.")
@executor_options
@market_options
@settings_options
@file_option("--out", metavar="DIR", help="Write report.html and report.json here.")
def reproduce(as_json: bool, out: Path | None, **arguments: Any) -> None:
    """Repeat an article's training and test over several seeds, beside its own figures.

    It needs EURUSD H1 bars from December 2022 to August 2023, and uses the article's recipe unless told otherwise.
    A seed takes minutes. Finished seeds are kept, so the same command resumes.

    \b
    Example:
      tradesim reproduce bac --data EURUSD_H1.csv --seeds 5 --jobs 2
    """
    if not arguments["data"]:
        raise TradesimError("reproduce needs real bars: pass --data with EURUSD H1 from December 2022 to August 2023.")
    if arguments["start"] or arguments["end"]:
        raise TradesimError("The article fixes the dates, so reproduce takes no --from or --to.")
    check_out(out, REPORT_FILES)
    with lasting_imports():
        from tradesim.api.markets import load_market
        from tradesim.api.reproducing import reproduce as run_reproduction
        from tradesim.api.study_reports import report
        from tradesim.reports.progress import terminal_progress

    given = job_arguments(arguments, "seeds", "jobs", "cluster")
    market = load_market(**arguments)
    with terminal_progress() as progress:
        study = run_reproduction(market, **given, progress=progress)
    present(report(study), as_json, out)
