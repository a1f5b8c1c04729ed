"""``tradesim report``: figures from a deal list."""

from pathlib import Path

import click

from tradesim.commands.options import FILE, date_order_option, json_option
from tradesim.commands.output import out_option, present
from tradesim.errors import TradesimError


@click.command()
@click.argument("file", type=FILE)
@click.option("--deposit", type=float, metavar="MONEY", help="The deposit, for a list with no deposit row or balances.")
@date_order_option
@json_option
@out_option
def report(file: Path, deposit: float | None, date_order: str | None, as_json: bool, out: Path | None) -> None:
    """Show the figures of a deal list or a MetaTrader report.

    FILE is MetaTrader's report of a test or an account, as HTML or xlsx, a CSV file of deals, or the deals.csv that
    --out writes. Every figure is computed from the deals.

    \b
    Example:
      tradesim report ReportTester-12345.html
    """
    from tradesim.api.reading import read_deals

    if out and out.resolve() == file.resolve().parent and (out / "report.html").exists():
        raise TradesimError(f"--out {out} would replace the report that is beside {file.name}. Give another folder.")
    present(read_deals(file, deposit=deposit, date_order=date_order), as_json, out)
