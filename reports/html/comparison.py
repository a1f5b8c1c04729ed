"""The page of several results side by side."""

from collections.abc import Sequence
from itertools import cycle

from tradesim.reports.comparison import comparison_context, comparison_labels, comparison_rows, heading
from tradesim.reports.html.curves import PALETTE, Curve, curves_widget
from tradesim.reports.html.page import Document, Section
from tradesim.results import Backtest


def comparison_page(tests: Sequence[Backtest]) -> Document:
    curves = [
        Curve(
            f"{one.trader} ({heading(one)})", one.run.time, 100 * (one.run.equity / one.run.deals.deposit - 1), colour
        )
        for one, colour in zip(tests, cycle(PALETTE))
    ]
    sections = [
        Section("Figures", table=comparison_rows(tests)),
        Section("Return", "Equity at each bar's close, in percent of the deposit.", curves_widget(curves)),
        Section("What was tested", sentences=comparison_context(tests)),
    ]
    return Document(f"{len(tests)} results side by side", (), comparison_labels(tests), (), sections)
