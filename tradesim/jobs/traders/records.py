"""Turning a run into the record of a test."""

import math
from collections.abc import Mapping, Sequence
from types import FunctionType

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.account.run import Run
from tradesim.base.errors import TradesimError
from tradesim.base.text import counted
from tradesim.data.bars import format_time
from tradesim.engines.batch import Engine, run_policy
from tradesim.evidence.assess import assess
from tradesim.evidence.backtest import Backtest, Candles, ModelUsed
from tradesim.evidence.by_symbol import symbol_results
from tradesim.evidence.fills import unknown_range_trades
from tradesim.market.market import Market
from tradesim.reports.files import json_object
from tradesim.reports.wording import IN_TRAINING


def backtest_of(
    market: Market,
    span: range,
    run: Run,
    trader: str,
    engine: str,
    parameters: Mapping[str, object],
    notes: Sequence[str],
    model: ModelUsed | None = None,
) -> Backtest:
    """Return a run with its context and its evidence."""
    # As they will be stored, so that the result reads the same when shown again. JSON has no infinity.
    parameters = json_object({name: _spelled(value) for name, value in parameters.items()})
    if run.netted_hedges:
        notes = [
            f"It tried to hedge {counted(run.netted_hedges, 'time')}, but this account nets: a bracket closed an "
            "opposite one, and their exits then opened positions. To hold both sides, pass --account hedging.",
            *notes,
        ]
    deals = run.deals
    if concerned := sum(
        unknown_range_trades(one, deals.taken(deals.symbol == one.symbol.name)) for one in market.members
    ):
        notes = [
            *notes,
            f"{concerned:,} of {counted(int(np.sum(~run.deals.is_entry)), 'trade')} met a bar whose high and low are "
            "unknown. There, orders fill only at prices known to have traded, and a stop only at the next such price.",
        ]
    bars, tested = market.bars, slice(span.start, span.stop)
    return Backtest(
        run=run,
        trader=trader,
        symbol=market.symbol.name,
        timeframe=market.bars.timeframe,
        currency=market.terms.currency,
        source=market.bars.source,
        engine=engine,
        costs=market.costs(),
        cost_lines=market.cost_lines(),
        synthetic=market.synthetic,
        in_sample=model is not None and bool(market.bars.time[span.start] < model.trained_to),
        model=model,
        parameters=parameters,
        notes=(*notes, *market.notes(span)),
        unknown_range_trades=concerned,
        evidence=assess(market, span, run),
        symbols=symbol_results(market, span, run),
        candles=None
        if run.by_symbol
        else Candles(bars.open[tested], bars.high[tested], bars.low[tested], bars.close[tested]),
    )


def _spelled(value: object) -> object:
    if isinstance(value, FunctionType):
        return value.__qualname__  # Its own text holds an address, which differs from run to run.
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def training_notes(market: Market, training: range, tested: range) -> list[str]:
    """Return the notes on the training bars that the tested ones do not repeat."""
    return [IN_TRAINING + note for note in market.notes(training) if not tested or note not in market.notes(tested)]


def halt_notes(run: Run, rules: ActionRules, trader: str) -> list[str]:
    if not run.halted_time:
        return []
    since = format_time(run.halted_time)[:16]
    return [f"The {trader} passed its drawdown limit of {rules.max_drawdown_pct:g}%, and stayed flat from {since} on."]


def find_engine(name: str) -> Engine:
    """Return the engine that ``--engine`` names."""
    if name == "batch":
        return run_policy
    if name != "backtrader":
        raise TradesimError(f"Unknown engine {name!r}. Choose from: backtrader, batch.")
    from tradesim.strategies.adapter import run_agent

    return run_agent
