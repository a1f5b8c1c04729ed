"""The commands that look into a file."""

from pathlib import Path
from typing import Any

import click

import tradesim
from tradesim.base.errors import TradesimError
from tradesim.commands.options import FILE, date_order_option, json_option, reading_options
from tradesim.commands.output import out_option, present


@click.command()
@click.argument("file", type=FILE)
@reading_options
@json_option
def data(file: Path, as_json: bool, **reading: Any) -> None:
    """Show what a file of bars holds, and any gaps or repairs.

    FILE is a CSV, zipped CSV, xlsx, Parquet or Feather file from MetaTrader or any other source. It is read as --data
    would read it, and is not changed.

    \b
    Example:
      tradesim data EURUSD_M1.csv --timeframe H1
    """
    present(tradesim.describe_bars(file, **reading), as_json)


@click.command()
@click.argument("file", type=FILE)
@click.option("--deposit", type=float, metavar="MONEY", help="The deposit, for a list with no deposit row or balances.")
@date_order_option
@json_option
@out_option
def report(file: Path, as_json: bool, out: Path | None, **reading: Any) -> None:
    """Show the figures of a deal list or a MetaTrader report.

    FILE is MetaTrader's report of a test or an account, as HTML or xlsx, a CSV file of deals, or the deals.csv that
    --out writes. Every figure is computed from the deals.

    \b
    Example:
      tradesim report ReportTester-12345.html
    """
    if out and out.resolve() == file.resolve().parent and (out / "report.html").exists():
        raise TradesimError(f"--out {out} would replace the report that is beside {file.name}. Give another folder.")
    present(tradesim.read_deals(file, **reading), as_json, out)
