"""``tradesim report``: figures from a deal list."""

from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--deposit", type=float, metavar="MONEY", help="The deposit, for a list with no deposit row or balances.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 01/02/2024.")
@click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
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
