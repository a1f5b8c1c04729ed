"""``tradesim walkforward``: train on the past, test on what follows, and move on."""

from pathlib import Path
from typing import Any

import click

from tradesim.commands.loading import lasting_imports
from tradesim.commands.options import file_option, market_options, settings_options
from tradesim.commands.output import check_out, present
from tradesim.commands.studies import executor_options, study_arguments, trader_options


@click.command()
@trader_options
@click.option("--folds", type=int, metavar="N", help="Cut the tested span into this many.  [default: 4]")
@click.option("--test-bars", type=int, metavar="N", help="Or else into folds of this length.")
@click.option("--train-bars", type=int, metavar="N", help="Bars that a fold trains on.  [default: up to 12000]")
@click.option("--gap-bars", type=int, metavar="N", help="Bars left out between training and test.  [default: 24]")
@click.option("--anchored", is_flag=True, help="Start every fold's training at the same bar, so that it grows.")
@click.option("--seeds", type=int, metavar="N", help="How many, counting from --seed.  [default: 3]")
@executor_options
@market_options
@settings_options
@file_option("--out", metavar="DIR", help="Write the stitched run's report and files here.")
def walkforward(as_json: bool, out: Path | None, **arguments: Any) -> None:
    """Retrain fold by fold, and test on one stitched out-of-sample run.

    --from and --to bound the tested span; with no --from it is the last 20% of the bars. Each fold trains an agent
    afresh, or picks a strategy's parameters from --vary, on earlier bars only. Finished folds are kept, so the same
    command resumes.

    \b
    Examples:
      tradesim walkforward --agent bac --jobs 2
      tradesim walkforward --agent smac --data EURUSD_H1.csv --from 2020-01-01 --folds 8 --seeds 5
      tradesim walkforward --strategy ma-cross --vary fast=5,10,20 --vary slow=40..100:20
    """
    check_out(out)
    with lasting_imports():
        from tradesim.api.study_reports import report
        from tradesim.api.walking import walk_forward
        from tradesim.reports.progress import terminal_progress

    given = study_arguments(arguments, "folds", "test_bars", "train_bars", "gap_bars", "anchored", "seeds")
    with terminal_progress() as progress:
        study = walk_forward(**arguments, **given, progress=progress)
    present(report(study), as_json, out)
