"""A Backtrader strategy in a study."""

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import backtrader as bt

from tradesim.account.books import read_run
from tradesim.engines.cerebro import check_parameters, parameters_of, play_strategy, run_strategy
from tradesim.errors import LookAhead, TradesimError
from tradesim.market.market import Market
from tradesim.plugins import blamed_on
from tradesim.progress import Progress
from tradesim.results import Run
from tradesim.strategies import BUILT_IN, find_strategy
from tradesim.studies.executors import Outcome
from tradesim.studies.parcel import Parcel
from tradesim.studies.ranges import Space, Values, spelled
from tradesim.studies.statistics import equity_changes, sharpe_per_bar
from tradesim.studies.stitching import Leg, funded, leg_of
from tradesim.studies.tuned import trial_sketch

_EARLY_SHARE = 1 / 3
"""Of the validation bars: those on which a trial may be pruned."""


class StudiedStrategy:
    engine = "backtrader"

    def __init__(self, strategy: str | type[Any], parameters: Mapping[str, object]) -> None:
        if not (isinstance(strategy, str) or (isinstance(strategy, type) and issubclass(strategy, bt.Strategy))):
            raise TradesimError(f"{strategy!r} is no strategy's name, and no subclass of backtrader.Strategy.")
        strategy = next((name for name, kind in BUILT_IN.items() if kind is strategy), strategy)
        self.name = strategy if isinstance(strategy, str) else strategy.__name__
        self._source = Parcel.of(strategy) if isinstance(strategy, str) else strategy
        # What a class in memory depends on cannot be known, so nothing stored is ever taken for its work.
        self._digest = self._source.digest if isinstance(self._source, Parcel) else uuid.uuid4().hex
        self._fixed = dict(parameters)
        with self._loaded() as kind:
            check_parameters(kind, parameters)
            self.is_random = "seed" in parameters_of(kind) and "seed" not in parameters

    def identity(self) -> list[object]:
        return [self._digest, self._fixed]

    def settings(self, values: Values) -> Values:
        with self._loaded() as kind:
            return {**parameters_of(kind), **self._fixed, **values}

    def changes(self, values: Values) -> Values:
        return self._fixed | values

    def check(self, space: Space) -> None:
        with self._loaded() as kind:
            check_parameters(kind, space)

    def first_bar(self, values: Values) -> int:
        return 0

    def check_training(self, span: range) -> None:
        """Any span will do."""

    def fit(self, market: Market, span: range, candidates: Sequence[Values], seed: int, progress: Progress) -> Outcome:
        """The highest Sharpe ratio wins, and of equals the first. Values that the strategy refuses are passed over."""
        scores, refused = {}, []
        with self._loaded() as kind:
            for index, values in enumerate(candidates):
                try:
                    scores[index] = sharpe_per_bar(equity_changes(self._run(kind, market, span, values, seed)))
                except LookAhead:
                    raise
                except TradesimError as error:
                    refused.append(f"{spelled(values)}: {error}")
                progress.advance("Choosing parameters", index + 1, len(candidates))
            if not scores:
                raise TradesimError(f"No combination ran. With {refused[0]}")
        best = max(scores, key=scores.__getitem__)
        refusals = {"refused": len(refused), "refusal": refused[0] if refused else None}
        return Outcome({"chosen": candidates[best], "score": scores[best], **refusals})

    def trial(
        self,
        market: Market,
        training: range,
        validation: range,
        values: Values,
        seed: int,
        least_early_score: float | None,
        progress: Progress,
    ) -> Outcome:
        with self._loaded() as kind:
            run = self._run(kind, market, validation[: round(len(validation) * _EARLY_SHARE)], values, seed)
            early, score = sharpe_per_bar(equity_changes(run)), None
            if least_early_score is None or early >= least_early_score:
                run = self._run(kind, market, validation, values, seed)
                score = sharpe_per_bar(equity_changes(run))
        return Outcome({"chosen": values, "early_score": early, "score": score}, trial_sketch(market, validation, run))

    def trade(self, market: Market, span: range, fitted: Outcome, seed: int, balance: float) -> Leg:
        with self._loaded() as kind:
            parameters = self._parameters(fitted.values["chosen"], seed)
            broker = play_strategy(funded(market, balance), span, kind, parameters)
        desk = broker.ledger.desk
        # Orders that all round to nothing are a mistake in a backtest. Here, losses can have shrunk them.
        if balance < market.terms.deposit and not desk.account["deal_count"]:
            return leg_of(_whole(read_run(market, desk.book), span, kind), desk.account)
        with blamed_on(kind.__name__):
            run = broker.result()
        return leg_of(_whole(run, span, kind), desk.account)

    def _run(self, kind: type[Any], market: Market, span: range, values: Values, seed: int) -> Run:
        return _whole(run_strategy(market, span, kind, self._parameters(values, seed)), span, kind)

    def _parameters(self, values: Values, seed: int) -> Values:
        return {**({"seed": seed} if self.is_random else {}), **self._fixed, **values}

    @contextmanager
    def _loaded(self) -> Iterator[type[Any]]:
        """Most strategies print, and a study runs one hundreds of times."""
        with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
            if isinstance(self._source, Parcel):
                with self._source.at_hand() as name:
                    yield find_strategy(name)
            else:
                yield self._source


def _whole(run: Run, span: range, kind: type[Any]) -> Run:
    """Return a run, unless the strategy stopped it before the end of its span."""
    if len(run.time) != len(span):
        raise TradesimError(f"{kind.__name__} stopped its run early, and a study needs every bar.")
    return run
