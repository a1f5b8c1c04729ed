"""What the API returns: reports that print, save, and display in a notebook."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Console

from tradesim.out_folder import PAGE_FILE
from tradesim.reports import files, terminal, wording
from tradesim.reports.figures import Metrics, run_metrics
from tradesim.reports.html.curves import outline
from tradesim.reports.html.figures import deal_list_page
from tradesim.reports.html.page import Document, render, render_card
from tradesim.reports.ledger import DealList
from tradesim.reports.trades import as_dates, deal_columns, trade_columns
from tradesim.results import Backtest
from tradesim.text import counted, printable

if TYPE_CHECKING:
    import pandas

    from tradesim.evidence.record import Evidence

Folder = str | os.PathLike[str]


def data_frame(columns: Mapping[str, Any]) -> "pandas.DataFrame":
    import pandas

    return pandas.DataFrame(dict(columns))


class Report(ABC):
    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""

    @abstractmethod
    def _print(self, console: Console) -> None: ...

    @abstractmethod
    def _page(self) -> Document: ...

    def _tables(self) -> dict[str, str]:
        """CSV files by name."""
        return {}

    def show(self) -> None:
        """Print it as the command line does."""
        self._print(Console(force_jupyter=False))

    def to_html(self) -> str:
        """One self-contained page."""
        return render(self._page())

    def save(self, folder: Folder) -> Path:
        """Write what ``--out`` writes, in place of an earlier job's files. Returns the path of report.html."""
        path = Path(folder).expanduser()
        files.write_files(path, self.to_dict(), self._page(), self._tables())
        return path / PAGE_FILE

    def _repr_html_(self) -> str:
        return render_card(self._page())


@dataclass(frozen=True, eq=False)
class Result(Report):
    """A backtest: its figures, its verdict, and its trades."""

    backtest: Backtest
    """The whole record: costs, parameters, model and arrays."""

    @property
    def id(self) -> str | None:
        """Under which the workspace holds it."""
        return self.backtest.id

    @cached_property
    def metrics(self) -> Metrics:
        return run_metrics(self.backtest.run)

    @property
    def evidence(self) -> "Evidence | None":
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
    def trades(self) -> "pandas.DataFrame":
        """A row for each exit, with its entry. ``net_profit`` is after all costs, and adds up to the test's."""
        return data_frame(trade_columns(self.backtest.run.deals))

    @property
    def deals(self) -> "pandas.DataFrame":
        """A row for each execution, as in ``deals.csv``."""
        return data_frame(deal_columns(self.backtest.run.deals))

    @property
    def equity(self) -> "pandas.DataFrame":
        """``balance``, ``equity`` and ``lots`` at each bar's close, indexed by the bar's opening time."""
        run = self.backtest.run
        columns = {"time": as_dates(run.time), "balance": run.balance, "equity": run.equity, "lots": run.lots}
        return data_frame(columns).set_index("time")

    def to_dict(self) -> dict[str, Any]:
        return files.report_json(self.backtest)

    def _print(self, console: Console) -> None:
        terminal.show_backtest(self.backtest, console)

    def _page(self) -> Document:
        from tradesim.reports.html.backtest import backtest_page

        return backtest_page(self.backtest)

    def _tables(self) -> dict[str, str]:
        return files.run_tables(self.backtest.run)

    def _repr_html_(self) -> str:
        from tradesim.reports.html.backtest import backtest_summary

        run = self.backtest.run
        return render_card(backtest_summary(self.backtest), outline(np.append(run.deals.deposit, run.equity)))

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


@dataclass(frozen=True, eq=False)
class DealReport(Report):
    """The figures of a deal list."""

    listed: DealList

    @property
    def metrics(self) -> Metrics:
        return self.listed.metrics

    @property
    def deals(self) -> "pandas.DataFrame":
        return data_frame(deal_columns(self.listed.deals))

    def to_dict(self) -> dict[str, Any]:
        return files.deal_list_json(self.listed)

    def _print(self, console: Console) -> None:
        terminal.show_deal_list(self.listed, console)

    def _page(self) -> Document:
        return deal_list_page(self.listed)

    def __repr__(self) -> str:
        profit = wording.gain(self.metrics.total_net_profit, self.metrics.return_pct)
        return printable(f"<DealReport: {self.listed.description}, {profit}>")
