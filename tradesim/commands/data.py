"""``tradesim data``: what was read from a file of bars."""

from pathlib import Path

import click

from tradesim.commands.options import FILE, json_option, reading_options


@click.command()
@click.argument("file", type=FILE)
@reading_options
@json_option
def data(file: Path, as_json: bool, **reading: str | None) -> None:
    """Show what a file of bars holds, and any gaps or repairs.

    FILE is a CSV, zipped CSV, xlsx, Parquet or Feather file from MetaTrader or any other source. It is read as --data
    would read it, and is not changed.

    \b
    Example:
      tradesim data EURUSD_M1.csv --timeframe H1
    """
    from tradesim.api.reading import describe_bars
    from tradesim.reports.files import json_text

    summary = describe_bars(file, **reading)
    if as_json:
        click.echo(json_text(summary.to_dict()))
    else:
        summary.show()
