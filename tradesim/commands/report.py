"""``tradesim report``: figures from a deal list."""

from pathlib import Path

import click

from tradesim.commands.options import FILE, date_order_option, json_option


@click.command()
@click.argument("file", type=FILE)
@click.option("--deposit", type=float, metavar="MONEY", help="The deposit, for a list with no deposit row or balances.")
@date_order_option
@json_option
def report(file: Path, deposit: float | None, date_order: str | None, as_json: bool) -> None:
    """Show the figures of a deal list or a MetaTrader 5 tester report.

    FILE is the tester's HTML report, a CSV file of deals, or the deals.csv that --out writes. Every figure is
    computed from the deals.

    \b
    Example:
      tradesim report ReportTester-12345.html
    """
    from tradesim.reports.deal_list import read_deal_list

    listed = read_deal_list(file, deposit=deposit, date_order=date_order)
    if as_json:
        from tradesim.reports.files import deal_list_json, json_text

        click.echo(json_text(deal_list_json(listed)))
    else:
        from rich.console import Console

        from tradesim.reports.terminal import show_deal_list

        show_deal_list(listed, Console())
