"""A Backtrader strategy as a trader."""

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Any

import backtrader as bt

from tradesim.account.run import Run
from tradesim.base.errors import LookAhead, TradesimError
from tradesim.base.progress import Progress
from tradesim.base.text import assignments
from tradesim.engines.cerebro import check_parameters, parameters_of, run_strategy
from tradesim.evidence.backtest import Backtest
from tradesim.evidence.studies.statistics import score_of
from tradesim.jobs.context import Context
from tradesim.jobs.ranges import Space, Values
from tradesim.jobs.traders.records import backtest_of
from tradesim.jobs.traders.trader import Trader, TrialBars
from tradesim.jobs.workers.code_files import CodeFiles
from tradesim.jobs.workers.executors import JobResult
from tradesim.market.market import Market
from tradesim.market.spans import dated_span, shortfalls
from tradesim.strategies import BUILT_IN, find_strategy

_EARLY_SHARE = 1 / 3
"""Of the validation bars: those on which a trial may be pruned."""


class StrategyTrader(Trader):
    engine, learns, usual_training_bars = "backtrader", False, 12_000

    def __init__(self, strategy: str | type[Any], parameters: Mapping[str, object]) -> None:
        if not (isinstance(strategy, str) or (isinstance(strategy, type) and issubclass(strategy, bt.Strategy))):
            raise TradesimError(
                f"A strategy is a name, FILE.py:Class or a subclass of backtrader.Strategy, not {strategy!r}."
            )
        self._given = next((name for name, kind in BUILT_IN.items() if kind is strategy), strategy)
        self._fixed = dict(parameters)

    @property
    def name(self) -> str:
        return self._given if isinstance(self._given, str) else self._given.__name__

    def test(self, context: Context) -> Backtest:
        kind = find_strategy(self._given) if isinstance(self._given, str) else self._given
        market, span = context.market, dated_span(context.market, context.start, context.end)
        defaults, given = parameters_of(kind), dict(self._fixed)
        if context.seed is not None and "seed" in defaults:
            given.setdefault("seed", context.seed)
        run = run_strategy(market, span, kind, given, context.progress)
        notes = shortfalls(market, span, context.start, context.end)
        return backtest_of(market, span, run, self.name, self.engine, defaults | given, notes)

    @cached_property
    def _source(self) -> CodeFiles | type[Any]:
        """Return its code. The first check reads it, so that it travels with each job."""
        return CodeFiles.of(self._given) if isinstance(self._given, str) else self._given

    @cached_property
    def is_random(self) -> bool:
        return "seed" in self.settings({}) and "seed" not in self._fixed

    def identity(self) -> list[object]:
        # What a class in memory depends on cannot be known, so nothing stored is ever taken for its work.
        return [self._source.digest if isinstance(self._source, CodeFiles) else uuid.uuid4().hex, self._fixed]

    def settings(self, values: Values) -> Values:
        with self._loaded() as kind:
            return {**parameters_of(kind), **self._fixed, **values}

    def changes(self, values: Values) -> Values:
        return self._fixed | values

    def shown_settings(self) -> Values:
        return self.settings({})

    def check(self, space: Space) -> None:
        with self._loaded() as kind:
            check_parameters(kind, {**self._fixed, **space})

    def fit(
        self, market: Market, span: range, candidates: Sequence[Values], seed: int, progress: Progress
    ) -> JobResult:
        """Pick among the candidates.

        The highest Sharpe ratio wins, and of equals the first. Values that the strategy refuses are passed over.
        """
        scores, refused = {}, []
        with self._loaded() as kind:
            for index, values in enumerate(candidates):
                try:
                    scores[index] = score_of(self._run(kind, market, span, values, seed))
                except LookAhead:
                    raise
                except TradesimError as error:
                    refused.append(f"{assignments(values)}: {error}")
                progress.advance("Choosing parameters", index + 1, len(candidates))
            if not scores:
                raise TradesimError(f"No combination ran. With {refused[0]}")
        best = max(scores, key=scores.__getitem__)
        refusals = {"refused": len(refused), "refusal": refused[0] if refused else None}
        return JobResult({"chosen": candidates[best], "score": scores[best], **refusals})

    def trial(self, bars: TrialBars, values: Values, seed: int, least: float | None, progress: Progress) -> JobResult:
        with self._loaded() as kind:
            run = self._run(
                kind, bars.market, bars.validation[: round(len(bars.validation) * _EARLY_SHARE)], values, seed
            )
            early = score_of(run)
            if not (is_pruned := least is not None and early < least):
                run = self._run(kind, bars.market, bars.validation, values, seed)
        return bars.scored(JobResult({"chosen": values, "is_pruned": is_pruned}), run, early)

    def trade(self, market: Market, span: range, fitted: JobResult, seed: int, peak_equity: float = 0) -> Run:
        with self._loaded() as kind:  # Losses can have shrunk its orders to nothing.
            return self._run(kind, market, span, fitted.values["chosen"], seed, market.terms.deposit < peak_equity)

    def _run(
        self, kind: type[Any], market: Market, span: range, values: Values, seed: int, is_down: bool = False
    ) -> Run:
        parameters = {**({"seed": seed} if self.is_random else {}), **self._fixed, **values}
        run = run_strategy(market, span, kind, parameters, allow_tiny_orders=is_down)
        if len(run.time) != len(span):
            raise TradesimError(f"{kind.__name__} stopped its run early, and a study needs every bar.")
        return run

    @contextmanager
    def _loaded(self) -> Iterator[type[Any]]:
        """Yield the class, silenced. Most strategies print, and a study runs one hundreds of times."""
        with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
            if isinstance(self._source, CodeFiles):
                with self._source.at_hand() as name:
                    yield find_strategy(name)
            else:
                yield self._source
