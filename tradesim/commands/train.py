"""``tradesim train``: rounds of collecting and learning."""

from typing import Any

import click

from tradesim.commands.loading import lasting_imports
from tradesim.commands.options import job_arguments, market_options, settings_options


@click.command()
@click.option("--agent", required=True, metavar="NAME", help="bac, smac, linear, or your own as FILE.py:Class.")
@click.option("--fresh", is_flag=True, help="Start over, even if the same training was run before.")
@market_options
@settings_options
def train(as_json: bool, **arguments: Any) -> None:
    """Train an agent, and save it as a new model.

    It starts from the stored passes. Run again, it resumes if it was interrupted, and otherwise trains on; earlier
    models are kept. With no dates, the last 20% of the bars are left for the test.

    \b
    Example:
      tradesim train --agent bac --data EURUSD_H1.csv --from 2023-01-01 --to 2023-06-01
    """
    with lasting_imports():
        from tradesim.api.markets import load_market

    given = job_arguments(arguments, "fresh")
    market = load_market(**arguments)

    with lasting_imports():
        from tradesim.api.training import train as train_agent
        from tradesim.reports.jobs import show_training
        from tradesim.reports.progress import terminal_progress

    with terminal_progress() as progress:
        model = train_agent(market, **given, progress=progress)
    show_training(model.id, model.card, market.synthetic, as_json)
