"""Joining the tests of successive folds into the run of one account."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tradesim.account.run import BySymbol, Drawdown, Run, joined_deals
from tradesim.base.arrays import Ints
from tradesim.market.market import Market


def stitch(market: Market, span: range, runs: Sequence[Run]) -> Run:
    """Join runs, each begun with the balance that the last one left. Between them, the account stands still."""
    time = market.bars.time[span.start : span.stop]
    deposit = runs[0].deals.deposit
    balance, equity, lots = np.full(len(span), deposit), np.full(len(span), deposit), np.zeros(len(span))
    for run in runs:
        first = int(np.searchsorted(time, run.time[0]))
        own = slice(first, first + len(run.time))
        balance[first:] = equity[first:] = run.balance[-1]
        balance[own], equity[own], lots[own] = run.balance, run.equity, run.lots
    margin_levels = [run.lowest_margin_level_pct for run in runs if run.lowest_margin_level_pct is not None]
    return replace(
        runs[0],
        deals=replace(joined_deals([run.deals for run in runs]), deposit_time=int(time[0])),
        time=time,
        balance=balance,
        equity=equity,
        lots=lots,
        equity_drawdown=_drawdown(runs, deposit),
        lowest_margin_level_pct=min(margin_levels, default=None),
        ambiguous_bars=sum(run.ambiguous_bars for run in runs),
        refused_orders=dict(sum((Counter(run.refused_orders) for run in runs), Counter[str]())),
        spread_paid=round(sum(run.spread_paid for run in runs), 2),
        by_symbol=_by_symbol(time, runs),
        netted_hedges=sum(run.netted_hedges for run in runs),
        halted_time=runs[-1].halted_time,
        peak_equity=max(run.peak_equity for run in runs),
    )


def _drawdown(runs: Sequence[Run], deposit: float) -> Drawdown:
    """Find the deepest fall: within one run, or from the highest earlier peak to a run's lowest point."""
    peak = lowest = deposit
    falls: list[tuple[float, float]] = []
    for run in runs:
        own = run.equity_drawdown
        low = run.deals.deposit - own.absolute
        across = (round(peak - low, 2), 100 * (peak - low) / peak)
        falls += [(own.maximal, own.maximal_pct), (own.relative, own.relative_pct), across]
        peak, lowest = max(peak, run.peak_equity), min(lowest, low)
    relative, relative_pct = max(falls, key=lambda fall: fall[1])
    maximal, maximal_pct = max(falls, key=lambda fall: fall[0])
    return Drawdown(round(deposit - lowest, 2), maximal, maximal_pct, relative_pct, relative)


def _by_symbol(time: Ints, runs: Sequence[Run]) -> BySymbol | None:
    if (first := runs[0].by_symbol) is None:
        return None
    profit, lots, paid = (
        np.zeros((len(time), len(first.names))),
        np.zeros((len(time), len(first.names))),
        0 * first.spread_paid,
    )
    for run in runs:
        part, rows = run.by_symbol or first, np.searchsorted(time, run.time)
        profit[rows] += part.profit
        profit[rows[-1] + 1 :] += part.profit[-1]
        lots[rows], paid = part.lots, paid + part.spread_paid
    return BySymbol(first.names, profit, lots, paid)
