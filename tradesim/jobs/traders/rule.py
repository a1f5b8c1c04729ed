"""A rule as a trader."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tradesim.account.actions import POSITION, SIGNAL_SIZE, ActionRules
from tradesim.account.lineup import Lineup
from tradesim.account.run import Run
from tradesim.base.arrays import Floats
from tradesim.base.errors import TradesimError
from tradesim.base.progress import Progress
from tradesim.brokers.pilot import Explain, Pilot
from tradesim.engines.batch import Decide, run_signals
from tradesim.evidence.backtest import Backtest
from tradesim.evidence.trials.origins import picked_values
from tradesim.jobs.context import Context
from tradesim.jobs.ranges import Space, Values
from tradesim.jobs.traders.records import find_engine, halt_notes
from tradesim.jobs.traders.strategy import StrategyTrader
from tradesim.jobs.traders.trader import TrialBars, attempt
from tradesim.jobs.workers.executors import JobResult
from tradesim.market.market import Market
from tradesim.reports.files import json_object
from tradesim.rules.look_ahead import check_rule
from tradesim.rules.sharing import View
from tradesim.rules.signals import Rule, signals_of
from tradesim.strategies import find_rule
from tradesim.training.settings import LIMITS, TrainingSettings


class RuleTrader(StrategyTrader[Rule]):
    most_cells, cells_a_job = 50_000, 1_000

    def __init__(self, given: Any, parameters: Mapping[str, object], engine: str | None) -> None:
        super().__init__(given, parameters)
        self.engine = engine or "batch"

    def _load(self, given: Any) -> Rule:
        return find_rule(given) if isinstance(given, str) else Rule(given, self.name)

    def _defaults(self, code: Rule) -> Values:
        return code.defaults

    def check(self, space: Space) -> None:
        with self._loaded() as rule:
            rule.check(split_rules(rule, self._fixed)[0] | {name: 0 for name in space if name not in LIMITS})

    def _test(self, code: Rule, context: Context, span: range, parameters: Values) -> tuple[Run, list[str]]:
        context.market.check(span)
        lineup, (own, rules) = Lineup(context.market, span), split_rules(code, parameters)
        signals = signals_for(code, lineup, code.views(lineup), own, rules)
        check_rule(code, lineup, own)
        if self.engine == "batch":
            run = run_signals(lineup, rules, signals[:-1])
        else:
            padded = _padded(signals)
            run = find_engine(self.engine)(lineup, rules, lambda step, _: padded[step])
        return run, halt_notes(run, rules, "rule")

    def test(self, context: Context) -> Backtest:
        tested = super().test(context)
        return replace(tested, trader_id=self._id(tested.parameters))

    def _id(self, parameters: Mapping[str, object]) -> str:
        """Return what ties a session to its rule and to that rule's backtests. Trials are never counted by it."""
        code = getattr(self._given, "__code__", None)
        source = (
            self._source.digest
            if isinstance(self._given, str)
            else code and (code.co_code, code.co_names, [one for one in code.co_consts if not hasattr(one, "co_code")])
        )
        return hashlib.sha256(repr([source, sorted(picked_values(parameters).items())]).encode()).hexdigest()[:12]

    def pilot(self, context: Context, span: range) -> Pilot:
        rule = self._load(self._given)
        parameters = (
            rule.defaults
            | ({"seed": context.seed} if context.seed is not None and "seed" in rule.defaults else {})
            | self._fixed
        )
        own, rules = split_rules(rule, parameters)
        rule.check(own)
        check_rule(rule, Lineup(context.market, range(len(context.market.bars))), own)

        def prepare(lineup: Lineup, is_resumed: bool) -> tuple[Decide, Explain]:
            signals = _padded(signals_for(rule, lineup, rule.views(lineup), own, rules, is_resumed=is_resumed))
            return lambda step, _: signals[step], lambda _, wish: _explained(wish[POSITION])

        return Pilot(self.name, self._id(json_object(parameters)), rules, 0, prepare, parameters)

    def _run(self, code: Rule, market: Market, span: range, parameters: Values, peak_equity: float = 0) -> Run:
        market.check(span)
        lineup, (own, rules) = Lineup(market, span), split_rules(code, parameters)
        signals = signals_for(code, lineup, code.views(lineup), own, rules)
        return run_signals(lineup, replace(rules, earlier_peak=peak_equity), signals[:-1])

    def trade(self, market: Market, span: range, fitted: JobResult, seed: int, peak_equity: float = 0) -> Run:
        """Trade values that a study has picked. It is these that are checked for looking ahead."""
        run = super().trade(market, span, fitted, seed, peak_equity)
        with self._loaded() as rule:
            check_rule(
                rule, Lineup(market, span), split_rules(rule, self._parameters(fitted.values["chosen"], seed))[0]
            )
        return run

    def sweep[Measure](
        self, bars: TrialBars, cells: Sequence[Values], seed: int, measure: Callable[[Run], Measure], progress: Progress
    ) -> Iterator[Measure | TradesimError]:
        """Call the rule in this thread, since it may not be safe in several, and play its signals on all the cores."""
        bars.market.check(bars.validation)
        lineup, waiting = Lineup(bars.market, bars.validation), deque[Future[Measure | TradesimError]]()
        threads = int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or os.process_cpu_count() or 1)
        all_parameters = [self._parameters(values, seed) for values in cells]

        def played(rules: ActionRules, signals: Floats | TradesimError) -> Measure | TradesimError:
            if isinstance(signals, TradesimError):
                return signals
            return attempt(lambda: measure(run_signals(lineup, rules, signals[:-1])))

        with self._loaded() as rule, ThreadPoolExecutor(threads) as pool:
            views = rule.views(lineup)
            for own, rules in map(partial(split_rules, rule), all_parameters):
                waiting.append(
                    pool.submit(played, rules, attempt(partial(signals_for, rule, lineup, views, own, rules)))
                )
                if len(waiting) > 2 * threads:
                    yield waiting.popleft().result()
            yield from map(Future.result, waiting)


def _padded(signals: Floats) -> Floats:
    return np.pad(signals, ((0, 0), (0, 0), (0, SIGNAL_SIZE - signals.shape[2])))


def _explained(position: float) -> str:
    if np.isnan(position):
        return "The rule gives no new signal, so the position stays as it is."
    return f"The rule signals {f'{position:+g} times its full position' if position else 'flat'}."


def split_rules(rule: Rule, parameters: Values) -> tuple[Values, ActionRules]:
    """Return the rule's own parameters, and the account's rules from ``risk``, ``max_drawdown`` and ``side``."""
    limits = {name: parameters[name] for name in LIMITS if name in parameters and name not in rule.defaults}
    own, rules = (
        {name: value for name, value in parameters.items() if name not in limits},
        ActionRules(0, 0, follows_signals=True),
    )
    if limits:
        chosen = TrainingSettings.checked({"risk": None, "max_drawdown": None} | limits, "Risk")
        rules = chosen.limiting(replace(rules, risk_pct=chosen.risk_pct))
    return own, rules


def signals_for(
    rule: Rule, lineup: Lineup, views: list[View], parameters: Values, rules: ActionRules, *, is_resumed: bool = False
) -> Floats:
    rule.check(parameters)
    wishes = [rule.wishes(view, parameters, sized_by_risk=rules.risk_pct > 0) for view in views]
    return signals_of(wishes, lineup, is_resumed=is_resumed)
