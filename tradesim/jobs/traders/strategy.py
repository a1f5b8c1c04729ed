"""What rules and Backtrader strategies have in common as traders: code with parameters, and nothing to train."""

import os
import uuid
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tradesim.account.run import Run
from tradesim.base.errors import TradesimError
from tradesim.base.progress import Progress
from tradesim.base.text import assignments
from tradesim.evidence.backtest import Backtest
from tradesim.evidence.studies.sweeps import plateau_scores
from tradesim.jobs.context import Context
from tradesim.jobs.ranges import Values
from tradesim.jobs.traders.records import backtest_of
from tradesim.jobs.traders.trader import Trader, TrialBars
from tradesim.jobs.workers.code_files import CodeFiles
from tradesim.jobs.workers.executors import JobResult
from tradesim.market.market import Market
from tradesim.market.spans import dated_span, shortfalls

_EARLY_SHARE = 1 / 3
"""Of the validation bars: those on which a trial may be pruned."""


class StrategyTrader[Code](Trader):
    learns, usual_training_bars = False, 12_000

    def __init__(self, given: Any, parameters: Mapping[str, object]) -> None:
        self._given, self._fixed = given, dict(parameters)

    @abstractmethod
    def _load(self, given: Any) -> Code:
        """Return the code that a name or an object stands for."""

    @abstractmethod
    def _defaults(self, code: Code) -> Values: ...

    @abstractmethod
    def _test(self, code: Code, context: Context, span: range, parameters: Values) -> tuple[Run, list[str]]:
        """Return the run of a backtest, and any notes on it."""

    @abstractmethod
    def _run(self, code: Code, market: Market, span: range, parameters: Values, peak_equity: float = 0) -> Run:
        """Return a run within a study."""

    @property
    def name(self) -> str:
        return self._given if isinstance(self._given, str) else getattr(self._given, "__name__", "rule")

    def test(self, context: Context) -> Backtest:
        code, market, span = (
            self._load(self._given),
            context.market,
            dated_span(context.market, context.start, context.end),
        )
        defaults, given = self._defaults(code), dict(self._fixed)
        if context.seed is not None and "seed" in defaults:
            given.setdefault("seed", context.seed)
        run, notes = self._test(code, context, span, given)
        notes += shortfalls(market, span, context.start, context.end)
        return backtest_of(market, span, run, self.name, self.engine, defaults | given, notes)

    @cached_property
    def _source(self) -> Any:
        """Return its code. The first check reads it, so that it travels with each job."""
        return CodeFiles.of(self._given) if isinstance(self._given, str) else self._given

    @cached_property
    def is_random(self) -> bool:
        return "seed" in self.settings({}) and "seed" not in self._fixed

    def identity(self) -> list[object]:
        # What code in memory depends on cannot be known, so nothing stored is ever taken for its work.
        return [self._source.digest if isinstance(self._source, CodeFiles) else uuid.uuid4().hex, self._fixed]

    def settings(self, values: Values) -> Values:
        with self._loaded() as code:
            return {**self._defaults(code), **self._fixed, **values}

    def changes(self, values: Values) -> Values:
        return self._fixed | values

    def shown_settings(self) -> Values:
        return self.settings({})

    def fit(
        self, market: Market, span: range, candidates: Sequence[Values], seed: int, progress: Progress
    ) -> JobResult:
        """Pick the top of the candidates' plateau, and of equals the first. Those that it refuses are passed over."""
        scores, refused = np.full(len(candidates), np.nan), []
        for index, score in enumerate(
            self.sweep(TrialBars(market, span, span), candidates, seed, self.objective, progress)
        ):
            if isinstance(score, TradesimError):
                refused.append(f"{assignments(candidates[index])}: {score}")
            else:
                scores[index] = score
            progress.advance("Choosing parameters", index + 1, len(candidates))
        if len(refused) == len(candidates):
            raise TradesimError(f"No combination ran. With {refused[0]}")
        best = int(np.nanargmax(plateau_scores(candidates, scores)))
        refusals = {"refused": len(refused), "refusal": refused[0] if refused else None}
        return JobResult({"chosen": candidates[best], "score": float(scores[best]), **refusals})

    def trial(self, bars: TrialBars, values: Values, seed: int, least: float | None, progress: Progress) -> JobResult:
        with self._loaded() as code:
            first, parameters = (
                bars.validation[: round(len(bars.validation) * _EARLY_SHARE)],
                self._parameters(values, seed),
            )
            early = self.objective(run := self._run(code, bars.market, first, parameters))
            if not (is_pruned := least is not None and early < least):
                run = self._run(code, bars.market, bars.validation, parameters)
        return self.scored(bars, JobResult({"chosen": values, "is_pruned": is_pruned}), run, early)

    def trade(self, market: Market, span: range, fitted: JobResult, seed: int, peak_equity: float = 0) -> Run:
        with self._loaded() as code:
            return self._run(code, market, span, self._parameters(fitted.values["chosen"], seed), peak_equity)

    def _parameters(self, values: Values, seed: int) -> Values:
        return {**({"seed": seed} if self.is_random else {}), **self._fixed, **values}

    @contextmanager
    def _loaded(self) -> Iterator[Code]:
        """Yield the code, silenced. Most strategies print, and a study runs one hundreds of times."""
        with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
            if isinstance(self._source, CodeFiles):
                with self._source.at_hand() as name:
                    yield self._load(name)
            else:
                yield self._load(self._source)
