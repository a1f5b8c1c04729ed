"""``tradesim collect``: add passes to the replay store."""

from typing import Any

import click

from tradesim.commands.loading import lasting_imports
from tradesim.commands.options import job_arguments, market_options, settings_options


@click.command()
@click.option("--passes", type=int, default=300, show_default=True, metavar="N", help="How many to play.")
@click.option("--agent", metavar="NAME", help="Play with its newest model, if it has one: bac, smac or FILE.py:Class.")
@click.option("--min-profit", type=float, metavar="MONEY", help="Store only the passes that made this much.")
@click.option("--keep", type=int, metavar="N", help="Keep the newest N on the same terms.  [default: 500]")
@market_options
@settings_options
def collect(as_json: bool, **arguments: Any) -> None:
    """Play passes over the bars, and store them for training.

    Without a trained agent, each pass is played by a fresh random network. With no dates, the last 20% of the bars
    are left for the test.

    \b
    Examples:
      tradesim collect --passes 300
      tradesim collect --passes 300 --data EURUSD_H1.csv --from 2023-01-01 --to 2023-06-01
    """
    with lasting_imports():
        from tradesim.api.markets import load_market

    given = job_arguments(arguments, "passes", "min_profit", "keep")
    market = load_market(**arguments)

    with lasting_imports():
        from tradesim.api.collecting import collect as collect_passes
        from tradesim.reports.jobs import show_collection
        from tradesim.reports.progress import terminal_progress

    with terminal_progress() as progress:
        collection = collect_passes(market, **given, progress=progress)
    show_collection(collection, market.synthetic, as_json)
