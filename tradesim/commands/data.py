"""``tradesim data``: what was read from a file of bars."""

from pathlib import Path

import click

from tradesim.commands.options import FILE, json_option, reading_options


@click.command()
@click.argument("file", type=FILE)
@reading_options
@json_option
def data(file: Path, timezone: str | None, timeframe: str | None, date_order: str | None, as_json: bool) -> None:
    """Show what a file of bars holds, and any gaps or repairs.

    FILE is a CSV, zipped CSV or Parquet file from MetaTrader or any other source. It is read as --data would read it,
    and is not changed.

    \b
    Example:
      tradesim data EURUSD_M1.csv --timeframe H1
    """
    from tradesim.api.reading import describe_bars
    from tradesim.reports.files import json_text

    summary = describe_bars(file, timezone=timezone, timeframe=timeframe, date_order=date_order)
    if as_json:
        click.echo(json_text(summary.to_dict()))
    else:
        summary.show()
