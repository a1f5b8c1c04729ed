"""Testing a strategy, and what every test's result carries. Nothing here imports torch."""

import itertools
import math
from collections.abc import Mapping, Sequence
from types import FunctionType, new_class
from typing import Any

from tradesim.api.checks import check_seed
from tradesim.errors import TradesimError
from tradesim.evidence.assess import assess
from tradesim.market.bars import DAY, format_time
from tradesim.market.market import Market
from tradesim.market.spans import Moment, dated_span, parse_moment
from tradesim.progress import SILENT, Progress
from tradesim.reports.files import json_object
from tradesim.results import Backtest, Candles, ModelUsed, Run

_UNREMARKABLE_SHORTFALL = 5 * DAY
"""A weekend with holidays on both sides."""
_LONG_TEST_BARS, _PROGRESS_BARS = 50_000, 2_000


def backtest_strategy(
    market: Market,
    strategy: str | type[Any],
    *,
    start: Moment = None,
    end: Moment = None,
    parameters: Mapping[str, object] | None = None,
    seed: int | None = None,
    progress: Progress = SILENT,
) -> Backtest:
    """Test a built-in strategy, ``FILE.py:Class``, or a ``backtrader.Strategy`` class. With no dates, on all bars.

    ``seed`` goes to a strategy that has a parameter of that name.
    """
    from backtrader import Strategy

    from tradesim.engines.cerebro import parameters_of, run_strategy
    from tradesim.strategies import find_strategy

    check_seed(seed)
    kind = find_strategy(strategy) if isinstance(strategy, str) else strategy
    if not (isinstance(kind, type) and issubclass(kind, Strategy)):
        raise TradesimError(f"A strategy is a name, FILE.py:Class or a subclass of backtrader.Strategy, not {kind!r}.")
    span = dated_span(market, start, end)
    market.check(span)
    defaults, given = parameters_of(kind), dict(parameters or {})
    if seed is not None and "seed" in defaults:
        given.setdefault("seed", seed)
    is_long = shows_progress(span, progress)
    run = run_strategy(market, span, _reporting(kind, len(span), progress) if is_long else kind, given)
    if is_long:
        report_bars(progress, len(span), len(span))
    name = strategy if isinstance(strategy, str) else strategy.__name__
    notes = shortfalls(market, span, start, end)
    return result(market, span, run, name, "backtrader", {**defaults, **given}, notes)


def shows_progress(span: range, progress: Progress) -> bool:
    return progress is not SILENT and len(span) > _LONG_TEST_BARS


def report_bars(progress: Progress, done: int, bars: int) -> None:
    if not done % _PROGRESS_BARS or done == bars:
        progress.advance("Testing", done, bars)


def _reporting(strategy: type[Any], bars: int, progress: Progress) -> type[Any]:
    """The same strategy, which also says how far it has come."""
    decisions = itertools.count()

    def decide(self: object) -> None:
        report_bars(progress, min(next(decisions), bars - 1), bars)
        strategy.next(self)

    return new_class(
        strategy.__name__, (strategy,), exec_body=lambda body: body.update(next=decide, __module__=__name__)
    )


def shortfalls(market: Market, span: range, start: Moment, end: Moment) -> list[str]:
    """Say so when the test covers clearly less than the dates asked for."""
    first_time, end_time = int(market.bars.time[span.start]), market.end_time(span)
    slack, notes = _UNREMARKABLE_SHORTFALL + market.bars.timeframe_seconds, []
    if start is not None and first_time - parse_moment(start, "--from") > slack:
        notes.append(f"The test starts at {format_time(first_time)}, not at {start}, for want of earlier bars.")
    if end is not None and parse_moment(end, "--to") - end_time > slack:
        notes.append(f"The test ends at {format_time(end_time)}, not at {end}, for want of later bars.")
    return notes


def result(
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
        notes=(*notes, *market.notes(span), *market.unknown_range_notes(run.deals)),
        unknown_range_trades=market.unknown_range_trades(run.deals),
        evidence=assess(market, span, run),
        candles=Candles(bars.open[tested], bars.high[tested], bars.low[tested], bars.close[tested]),
    )


def _spelled(value: object) -> object:
    if isinstance(value, FunctionType):
        return value.__qualname__  # Its own text holds an address, which differs from run to run.
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
