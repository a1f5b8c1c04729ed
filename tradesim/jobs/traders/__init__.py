"""Agents, strategies and outside policies, behind the one protocol that jobs use."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tradesim.base.errors import TradesimError
from tradesim.jobs.context import Context
from tradesim.jobs.traders.trader import Trader

if TYPE_CHECKING:
    from tradesim.agents import AgentName


type Strategy = str | Callable[..., Any]
"""A name, a rule, or a subclass of ``backtrader.Strategy``."""


def find_trader(
    context: Context,
    agent: AgentName | None = None,
    strategy: Strategy | None = None,
    learner: Callable[..., Any] | None = None,
    *,
    model: str | None = None,
    policy: Any = None,
    env: Any = None,
    sample: bool = False,
    engine: str | None = None,
) -> Trader:
    """Return the one trader that a call names. Each kind is imported only now, since some need torch."""
    if (policy is None) != (env is None) or (policy is not None and (context.recipe or sample)):
        raise TradesimError(
            "A policy needs env, the environment that it was trained in, and takes its settings from it."
        )
    if bool(strategy) + bool(agent or model) + (policy is not None) + bool(learner) != 1:
        raise TradesimError("Say what to test: either --agent (or --model), or --strategy.")
    if strategy:
        return _strategy_trader(context, strategy, sample, engine)
    if agent or model:
        from tradesim.jobs.traders.agent import AgentTrader

        return AgentTrader(agent, context, model, sample, engine)
    from tradesim.jobs.traders.outside import OutsideTrader

    return OutsideTrader(learner, policy, env, context.settings, engine or "backtrader")


def _strategy_trader(context: Context, strategy: Strategy, sample: bool, engine: str | None) -> Trader:
    from tradesim.strategies import is_rule

    if context.recipe or sample:
        raise TradesimError("--recipe and --sample are for agents. A strategy takes --set and --config.")
    if is_rule(strategy) if isinstance(strategy, str) else callable(strategy) and not isinstance(strategy, type):
        from tradesim.jobs.traders.rule import RuleTrader

        return RuleTrader(strategy, context.settings, engine)
    if engine not in (None, "backtrader"):
        raise TradesimError("--engine batch is for agents and rules. A Backtrader strategy runs in Backtrader.")
    from tradesim.jobs.traders.cerebro import CerebroTrader

    return CerebroTrader(strategy, context.settings)
