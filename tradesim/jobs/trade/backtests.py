"""What a trader's stored backtests say: whether it has proved itself, and what to expect of it."""

import math

import numpy as np

from tradesim.account.run import Run
from tradesim.evidence.backtest import Backtest
from tradesim.evidence.verdict import EDGE
from tradesim.reports.session import Expectation
from tradesim.workspace.cards import result_shelf
from tradesim.workspace.counting import recounted
from tradesim.workspace.folder import Workspace
from tradesim.workspace.results import read_result
from tradesim.workspace.trials import TrialLog


def longest_test(workspace: Workspace, trader_id: str, market: str, before: int | None = None) -> Backtest | None:
    """Return the trader's longest out-of-sample test, so that no lucky stretch can speak for it."""
    shelf = result_shelf(workspace)
    with workspace.unchanging():
        cards = [(shelf.card(entry), entry) for entry in shelf.entries(market)]
        lengths = [
            (card.end_time - card.first_time, entry)
            for card, entry in cards
            if (card.model.id if card.model else card.trader_id) == trader_id and not card.in_sample
            if before is None or card.first_time < before
        ]
        return recounted(TrialLog(workspace), read_result(workspace, max(lengths)[1])) if lengths else None


def unproven(workspace: Workspace, trader_id: str, market: str) -> str | None:
    """Return why a trader has no favourable verdict, as a clause, or None if it has one."""
    tested = longest_test(workspace, trader_id, market)
    if tested is None or tested.verdict is None:
        return "this workspace holds no out-of-sample backtest of it"
    return (
        None
        if tested.verdict.startswith(EDGE)
        else f'its longest out-of-sample test, {tested.id}, says "{tested.verdict.partition(";")[0]}"'
    )


def expectation(tested: Backtest | None, run: Run) -> Expectation | None:
    """Return the range in which 95% of runs as long as this one would end, going by the test's earlier bars."""
    if tested is None or (bars := int(np.searchsorted(tested.run.time, run.time[0]))) < 2:
        return None
    equity = np.r_[tested.run.deals.deposit, tested.run.equity[:bars]]
    returns, count = np.diff(np.log(equity.clip(min=0.01))), len(run.time)
    # The test's own mean is uncertain too.
    margin = 1.96 * float(returns.std(ddof=1)) * math.sqrt(count * (1 + count / bars))
    low, high = (100 * math.expm1(count * float(returns.mean()) + side * margin) for side in (-1, 1))
    return Expectation(
        tested.id or "", round(low, 4), round(high, 4), round(100 * run.net_profit / run.deals.deposit, 4)
    )
