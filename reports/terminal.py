"""Reports for the terminal: what qualifies the figures, the headline, the curve, then the rest."""

import math
from collections.abc import Sequence

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tradesim.arrays import Floats, Ints
from tradesim.reports import wording
from tradesim.reports.chart import draw_curve
from tradesim.reports.evidence import evidence_sections, verdict_colour
from tradesim.reports.figures import Metrics, run_metrics
from tradesim.reports.ledger import DealList
from tradesim.reports.wording import Rows, moment
from tradesim.results import Backtest
from tradesim.text import counted, printable

WIDEST = 140
NARROWEST_CHART = 40
GUTTER = 4
WIDEST_COLUMN = 44
MOST_SYMBOLS_NAMED = 4


def show_backtest(backtest: Backtest, console: Console) -> None:
    """Print the report of one test."""
    run, page = backtest.run, Page(console)
    metrics = run_metrics(run)
    page.line(f"{backtest.trader} on {backtest.symbol} {backtest.timeframe}, in {backtest.currency}", "bold")
    page.line(f"{counted(len(run.time), 'bar')} of {backtest.source}, {moment(run.time[0])} to {moment(run.time[-1])}")
    if model := backtest.model:
        page.line(f"Model {model.id}, trained from {moment(model.trained_from)} until {moment(model.trained_to)}")
    if backtest.in_sample:
        page.warning("IN-SAMPLE", wording.IN_SAMPLE, "red")
    if backtest.synthetic:
        page.warning("SYNTHETIC", wording.SYNTHETIC, "yellow")
    if verdict := backtest.verdict:
        page.warning("VERDICT", verdict, verdict_colour(verdict))
    page.figures(metrics, "Equity", np.append(run.time[0], run.time), np.append(run.deals.deposit, run.equity))
    refused = ", ".join(f"{reason.replace('_', ' ')}: {count:,}" for reason, count in run.refused_orders.items())
    ambiguous = f"{run.ambiguous_bars:,} left the order of fills unknown; the worse was taken (see --detail)"
    page.context(
        {
            **(evidence_sections(backtest.evidence) if backtest.evidence else {}),
            "Parameters": [", ".join(f"{name}={value}" for name, value in backtest.parameters.items())],
            "Costs assumed": backtest.cost_lines,
            "Costs paid": [wording.costs_paid(metrics, run.spread_paid)],
            "Refused orders": [refused or "none"],
            "Ambiguous bars": [ambiguous if run.ambiguous_bars else "none"],
            "Notes": wording.notes_on(backtest),
        }
    )


def show_deal_list(listed: DealList, console: Console) -> None:
    """Print the report of a deal list."""
    deals, metrics, symbols, page = listed.deals, listed.metrics, listed.symbols, Page(console)
    time = np.append(deals.deposit_time, deals.time)
    named = ", ".join(symbols) if len(symbols) <= MOST_SYMBOLS_NAMED else counted(len(symbols), "symbol")
    page.line(listed.source, "bold")
    page.line(
        f"{counted(metrics.total_deals, 'deal')}{named and ' in ' + named}, {moment(time[0])} to {moment(time[-1])}"
    )
    curve_name = "Deposit plus trading results" if listed.has_transfers else "Balance"
    page.figures(metrics, f"{curve_name}, deal by deal", time, np.append(deals.deposit, deals.balance))
    page.context(
        {
            "Costs paid": [f"{wording.costs_paid(metrics, None)}; the spread is inside the profits"],
            "Notes": [*listed.notes, *wording.deal_list_notes(metrics)],
        }
    )


class Page:
    """The parts of a report. All text goes through ``_text``, so none is read as markup or as an escape code."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._width = min(console.width, WIDEST)

    def line(self, text: str, style: str = "") -> None:
        self._print(self._text(text, style))

    def unfolded(self, text: str, style: str = "") -> None:
        """A line that holds something to copy, so it is never broken."""
        self._console.print(self._text(text.rstrip(), style), soft_wrap=True)

    def warning(self, label: str, sentence: str, colour: str) -> None:
        self._console.line()
        self._print(self._text(f"[{label}]", f"bold reverse {colour}") + self._text(f" {sentence}", colour))

    def figures(self, metrics: Metrics, curve_name: str, time: Ints, curve: Floats) -> None:
        colour = "green" if metrics.total_net_profit > 0 else "red" if metrics.total_net_profit < 0 else ""
        money, trades = wording.headline_rows(metrics)
        self._console.line()
        self._columns([*money, *trades], most=2, style="bold", first_style=f"bold {colour}")
        self._console.line()
        if not metrics.total_deals:
            self.line(f"No trades were made. The balance stayed at {wording.number(metrics.initial_deposit)}.")
            return
        if self._width >= NARROWEST_CHART and np.ptp(curve) > 0:
            self.line(curve_name, "bold")
            for line in draw_curve(time, curve, self._width, ascii_only=self._console.options.ascii_only):
                text = Text(line)
                text.highlight_regex(r"[*▀-▟]+", colour)
                self._print(text)
            self._console.line()
        self._columns(wording.detail_rows(metrics), most=3)

    def context(self, sections: dict[str, Sequence[str]]) -> None:
        """Sentences under their labels. A label with nothing to say is left out."""
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True)
        table.add_column(overflow="fold")
        for label, sentences in sections.items():
            for index, sentence in enumerate(filter(None, sentences)):
                table.add_row("" if index else label, self._text(sentence))
        self._console.line()
        self._print(table)

    def _columns(self, rows: Rows, most: int, style: str = "", first_style: str = "") -> None:
        """Labelled figures in as many columns as fit. A figure is never cut short to make room."""
        for count in range(most, 0, -1):
            height = math.ceil(len(rows) / count)
            columns = [rows[start : start + height] for start in range(0, len(rows), height)]
            widths = [max(len(label) + 2 + len(value) for label, value in column) for column in columns]
            spare = self._width - sum(widths) - GUTTER * (len(columns) - 1)
            if spare >= 0:
                break
        even = min((self._width + GUTTER) // count - GUTTER, WIDEST_COLUMN)
        if max(widths) <= even:
            widths = [even] * len(columns)
        for index in range(height):
            cells = []
            for column, width in zip(columns, widths, strict=True):
                for label, value in column[index : index + 1]:
                    emphasis = first_style if first_style and (label, value) == rows[0] else style
                    cells.append(Text.assemble(label.ljust(width - len(value)), (value, emphasis)))
            self._print(Text(" " * GUTTER).join(cells))

    def _text(self, text: str, style: str = "") -> Text:
        # A Windows pipe has a legacy code page, on which a name in another script would raise.
        encoding = self._console.encoding
        return Text(printable(text).encode(encoding, "backslashreplace").decode(encoding), style)

    def _print(self, item: Text | Table) -> None:
        # Line by line, since rich pads tables and wrapped text with blanks.
        for segments in self._console.render_lines(item, self._console.options.update_width(self._width), pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            self._console.print(line, soft_wrap=True)
