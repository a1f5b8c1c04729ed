"""A trained policy as a Backtrader strategy."""

import math
from dataclasses import replace
from functools import partial

import backtrader as bt

from tradesim.account.actions import ActionRules
from tradesim.account.run import Run
from tradesim.base.errors import TradesimError
from tradesim.engines.batch import Decide, check_actions
from tradesim.engines.cerebro import Broker
from tradesim.engines.cerebro.feed import Stage
from tradesim.engines.cerebro.running import run_on
from tradesim.market.market import Market


class AgentStrategy(bt.Strategy):  # type: ignore[misc]
    """Asks ``decide`` on each closed bar what to hold from the next open. Step 0 trades the feed's first traded bar."""

    def __init__(self, rules: ActionRules, decide: Decide) -> None:
        self._rules, self._decide = rules, decide

    def start(self) -> None:
        if not isinstance(self.broker, Broker):
            raise TradesimError("An agent's tickets need tradesim's Broker: set cerebro.broker = Broker(market).")
        self._account = self.broker.follow(self, self._rules)
        self._step, self._steps = 0, len(self._account.span)
        if not self.broker.warm_up:  # No bar closes before the first one opens.
            AgentStrategy.next(self)

    def prenext(self) -> None:
        """Decide as in ``next``. Indicators that a Cerebro adds for its charts must not hold the agent up."""
        if self.broker.bars_seen >= self.broker.warm_up:
            self.next()

    def next(self) -> None:
        if self._step < self._steps:
            action = self._account.action
            action[:] = self._decide(self._step, self._account.inputs)
            if math.isnan(sum(action.tolist()[0])):  # A quarter of the cost of asking NumPy.
                check_actions(action)
            self._step += 1


def run_agent(market: Market, span: range, rules: ActionRules, decide: Decide) -> Run:
    """Test one account through Cerebro, with the same deals as ``batch.run_policy``."""
    return run_on(
        Stage(replace(market, higher_seconds=None), span).warmed_up(1),
        partial(AgentStrategy, rules=rules, decide=decide),
    )
