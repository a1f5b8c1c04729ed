"""Reports for the terminal: the details first, so that the headline and the verdict are in view at the end."""

import math
from collections.abc import Sequence

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tradesim.arrays import Floats, Ints
from tradesim.reports import wording
from tradesim.reports.chart import draw_curve
from tradesim.reports.figures import Metrics, run_metrics
from tradesim.reports.finding import finding_sections, summary
from tradesim.reports.ledger import DealList
from tradesim.reports.wording import Rows
from tradesim.results import Backtest
from tradesim.text import printable

WIDEST = 140
NARROWEST_CHART = 40
GUTTER = 4
WIDEST_COLUMN = 44


def show_backtest(backtest: Backtest, console: Console) -> None:
    """Print the report of one test. Its summary comes last, and fits 24 rows of 80 columns."""
    # It loads numba, which a deal list and a listing do without.
    from tradesim.reports.evidence import evidence_sections, verdict_labels, yardstick_rows

    run, evidence, page = backtest.run, backtest.evidence, Page(console)
    metrics, labels = run_metrics(run), wording.labels_of(backtest)
    page.line(wording.title_of(backtest) + "".join(f" ({label.name.lower()})" for label in labels), "bold")
    page.details(metrics)
    luck = evidence_sections(evidence) if evidence else {}
    learned = finding_sections(backtest.finding) if backtest.finding else {}
    page.context({**luck, **learned, **wording.context_of(backtest, metrics)})
    page.curve(metrics, "Equity", np.append(run.time[0], run.time), np.append(run.deals.deposit, run.equity))

    console.line()
    page.line(wording.title_of(backtest), "bold")
    for line in wording.subject_lines(backtest):
        page.line(line)
    for label in labels:
        page.label(*label)
    page.headline(metrics, yardstick_rows(evidence, backtest.other_trials) if evidence else ())
    if backtest.finding:
        page.warning("FINDING", summary(backtest.finding), "cyan")
    for label in verdict_labels(backtest.verdict):
        page.warning(*label)
    caveats = wording.caveats(backtest)
    if footer := [*([f"Result {backtest.id}."] if backtest.id else []), *([f"Above: {caveats}."] if caveats else [])]:
        page.line(" ".join(footer), "dim")


def show_deal_list(listed: DealList, console: Console) -> None:
    """Print the report of a deal list."""
    deals, metrics, page = listed.deals, listed.metrics, Page(console)
    page.line(listed.source, "bold")
    page.details(metrics)
    page.curve(
        metrics, listed.curve_name, np.append(deals.deposit_time, deals.time), np.append(deals.deposit, deals.balance)
    )
    page.context(listed.context)
    console.line()
    page.line(listed.description, "bold")
    page.headline(metrics)


def _colour(metrics: Metrics) -> str:
    return "green" if metrics.total_net_profit > 0 else "red" if metrics.total_net_profit < 0 else ""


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
        self.label(label, sentence, colour)

    def label(self, name: str, sentence: str, colour: str) -> None:
        self._print(
            Text.assemble(self._text(f"[{name}]", f"bold reverse {colour}"), self._text(f" {sentence}", colour))
        )

    def headline(self, metrics: Metrics, yardsticks: Sequence[tuple[str, str]] = ()) -> None:
        money, trades = wording.headline_rows(metrics)
        rows = [*money, *yardsticks[:1], *trades, *yardsticks[1:]]
        self._console.line()
        self._columns(rows, most=2, style="bold", first_style=f"bold {_colour(metrics)}")

    def details(self, metrics: Metrics) -> None:
        self._console.line()
        if metrics.total_deals:
            self._columns(wording.detail_rows(metrics), most=3)
        else:
            self.line(f"No trades were made. The balance stayed at {wording.number(metrics.initial_deposit)}.")

    def curve(self, metrics: Metrics, name: str, time: Ints, money: Floats) -> None:
        if self._width < NARROWEST_CHART or not np.ptp(money):
            return
        self._console.line()
        self.line(name, "bold")
        for line in draw_curve(time, money, self._width, ascii_only=self._console.options.ascii_only):
            text = Text(line)
            text.highlight_regex(r"[*▀-▟]+", _colour(metrics))
            self._print(text)

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        """A header, then labelled figures. Columns that do not fit go to another table below, so none is cut."""
        columns = [[self._text(cell).plain for cell in column] for column in zip(*rows, strict=True)]
        labels, *columns = columns
        labels = [label.ljust(max(map(len, labels))) for label in labels]
        blocks = [labels]
        for column in columns:
            cells = [cell.rjust(2 + max(map(len, column))) for cell in column]
            if blocks[-1] is not labels and len(blocks[-1][0]) + len(cells[0]) > self._width:
                blocks.append(labels)
            blocks[-1] = [line + cell for line, cell in zip(blocks[-1], cells, strict=True)]
        for block in blocks:
            self._console.line()
            for index, line in enumerate(block):
                self.unfolded(line, "" if index else "bold")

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
