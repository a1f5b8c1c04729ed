"""Setting results side by side."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rich.console import Console

from tradesim.api.reporting import Folder, Report, Result, data_frame
from tradesim.errors import TradesimError
from tradesim.reports import comparison
from tradesim.reports.html.comparison import comparison_page
from tradesim.reports.html.page import Document
from tradesim.results import Backtest
from tradesim.workspace.counting import recounted
from tradesim.workspace.folder import Workspace
from tradesim.workspace.results import load_result
from tradesim.workspace.trials import TrialLog

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False)
class Comparison(Report):
    results: tuple[Result, ...]

    @property
    def _tests(self) -> list[Backtest]:
        return [one.backtest for one in self.results]

    @property
    def comparable(self) -> bool:
        """Whether all ran on the same bars at the same costs, and none is in-sample."""
        return not comparison.obstacles(self._tests)

    @property
    def warnings(self) -> list[str]:
        return [label.sentence for label in comparison.comparison_labels(self._tests)]

    @property
    def table(self) -> "pandas.DataFrame":
        """A row for each result, by id: its trader, whether it is in-sample, its verdict and all its metrics."""
        rows = [
            {"id": one.id, "trader": one.backtest.trader, "in_sample": one.in_sample, "verdict": one.verdict}
            | vars(one.metrics)
            for one in self.results
        ]
        return data_frame({name: [row[name] for row in rows] for name in rows[0]}).set_index("id")

    def to_dict(self) -> dict[str, Any]:
        return comparison.comparison_json(self._tests)

    def _print(self, console: Console) -> None:
        comparison.show_comparison(self._tests, console)

    def _page(self) -> Document:
        return comparison_page(self._tests)

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.results)} results: {'' if self.comparable else 'not '}comparable>"


def compare(*results: str | Result, workspace: Folder | None = None) -> Comparison:
    """Set results side by side, given as they are or by id. Each verdict counts all the trials made so far."""
    if len(results) < 2:
        raise TradesimError("Give at least two results to compare. `tradesim results` lists their ids.")
    folder = Workspace(workspace)
    tests = [one.backtest if isinstance(one, Result) else load_result(folder, one) for one in results]
    log = TrialLog(folder)
    return Comparison(tuple(Result(recounted(log, one)) for one in tests))
