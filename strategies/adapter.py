"""A trained policy, or a rule, as a Backtrader strategy."""

from dataclasses import replace
from functools import partial

import backtrader as bt

from tradesim.account.actions import ActionRules
from tradesim.account.lineup import Lineup
from tradesim.account.run import Run
from tradesim.base.errors import TradesimError
from tradesim.engines.batch import Decide, ask
from tradesim.engines.cerebro import Broker
from tradesim.engines.cerebro.feed import Stage
from tradesim.engines.cerebro.running import run_on


class AgentStrategy(bt.Strategy):  # type: ignore[misc]
    """Asks ``decide`` on each closed bar what to hold from the next open. Step 0 trades the feed's first traded bar."""

    def __init__(self, rules: ActionRules, decide: Decide, first_bar: int = 0) -> None:
        self._rules, self._decide, self._first_bar = rules, decide, first_bar

    def start(self) -> None:
        if not isinstance(self.broker, Broker):
            raise TradesimError("An agent's tickets need tradesim's Broker: set cerebro.broker = Broker(market).")
        self._portfolio = self.broker.follow(self, self._rules, self._first_bar)
        self._step, self._steps = 0, len(self._portfolio.lineup.span)
        if not self.broker.warm_up:  # No bar closes before the first one opens.
            AgentStrategy.next(self)

    def prenext(self) -> None:
        """Decide as in ``next``. Indicators that a Cerebro adds for its charts must not hold the agent up."""
        if self.broker.bars_seen >= self.broker.warm_up:
            self.next()

    def next(self) -> None:
        if self._step < self._steps:
            ask(self._portfolio, self._step, self._decide)
            self._step += 1


def run_agent(lineup: Lineup, rules: ActionRules, decide: Decide) -> Run:
    """Test one portfolio through Cerebro, with the same deals as ``batch.run_policy``."""
    stage = Stage(replace(lineup.market, higher_seconds=None), lineup.span).warmed_up(1)
    return run_on(stage, partial(AgentStrategy, rules=rules, decide=decide, first_bar=lineup.first_bar))
