"""A backtest, as the Python API returns it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tradesim.base.text import counted, printable
from tradesim.evidence.backtest import Backtest
from tradesim.evidence.record import Evidence
from tradesim.reports import wording
from tradesim.reports.backtest import backtest_document
from tradesim.reports.document import Document
from tradesim.reports.figures import run_metrics
from tradesim.reports.figures.metrics import Metrics
from tradesim.reports.figures.trades import as_dates, deal_columns, trade_columns
from tradesim.reports.files import deals_csv, equity_csv, report_json
from tradesim.reports.html.page import render_card
from tradesim.reports.report import Report, data_frame
from tradesim.reports.widgets import outline

if TYPE_CHECKING:
    import pandas

_ONLY_ON_A_PAGE = ("Monthly returns", "Skill or luck", "All figures")


@dataclass(frozen=True, eq=False)
class Result(Report):
    """A backtest: its figures, its verdict, and its trades."""

    backtest: Backtest
    """The whole record: costs, parameters, model and arrays."""

    @property
    def id(self) -> str | None:
        """Return the id under which the workspace holds it."""
        return self.backtest.id

    @cached_property
    def metrics(self) -> Metrics:
        return run_metrics(self.backtest.run)

    @property
    def evidence(self) -> Evidence | None:
        return self.backtest.evidence

    @property
    def verdict(self) -> str | None:
        return self.backtest.verdict

    @property
    def in_sample(self) -> bool:
        return self.backtest.in_sample

    @property
    def notes(self) -> list[str]:
        return wording.notes_on(self.backtest)

    @property
    def trades(self) -> pandas.DataFrame:
        """Return a row for each exit, with its entry. ``net_profit`` is after all costs, and adds up to the test's."""
        return data_frame(trade_columns(self.backtest.run.deals))

    @property
    def deals(self) -> pandas.DataFrame:
        """Return a row for each execution, as in ``deals.csv``."""
        return data_frame(deal_columns(self.backtest.run.deals))

    @property
    def equity(self) -> pandas.DataFrame:
        """Return ``balance``, ``equity`` and ``lots`` at each bar's close, indexed by the bar's opening time."""
        run = self.backtest.run
        columns = {"time": as_dates(run.time), "balance": run.balance, "equity": run.equity, "lots": run.lots}
        return data_frame(columns).set_index("time")

    def to_dict(self) -> dict[str, Any]:
        return report_json(self.backtest)

    def document(self) -> Document:
        return backtest_document(self.backtest)

    def more_files(self) -> dict[str, str]:
        run = self.backtest.run
        return {"deals.csv": deals_csv(run.deals, run.digits), "equity.csv": equity_csv(run)}

    def _repr_html_(self) -> str:
        run, whole = self.backtest.run, self.document()
        sections = [one for one in whole.sections if not one.widget and one.title not in _ONLY_ON_A_PAGE]
        return render_card(replace(whole, sections=sections), outline(np.append(run.deals.deposit, run.equity)))

    def __repr__(self) -> str:
        test, m = self.backtest, self.metrics
        parts = [
            f"{test.trader} on {test.symbol} {test.timeframe}",
            wording.gain(m.total_net_profit, m.return_pct),
            counted(m.total_trades, "trade"),
            *(label.name.lower() for label in wording.labels_of(test)),
            *([self.verdict.partition(":")[0].lower()] if self.verdict else []),
        ]
        return printable(f"<Result{f' {self.id}' if self.id else ''}: {', '.join(parts)}>")
