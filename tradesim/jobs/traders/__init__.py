"""Agents, strategies and outside policies, behind the one protocol that jobs use."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tradesim.base.errors import TradesimError
from tradesim.jobs.context import Context
from tradesim.jobs.traders.trader import Trader
from tradesim.market.market import check_single

if TYPE_CHECKING:
    from tradesim.agents import AgentName


def find_trader(
    context: Context,
    agent: AgentName | None = None,
    strategy: str | type[Any] | None = None,
    learner: Callable[..., Any] | None = None,
    *,
    model: str | None = None,
    policy: Any = None,
    env: Any = None,
    sample: bool = False,
    engine: str = "backtrader",
) -> Trader:
    """Return the one trader that a call names. Each kind is imported only now, since some need torch."""
    if (policy is None) != (env is None) or (policy is not None and (context.recipe or sample)):
        raise TradesimError(
            "A policy needs env, the environment that it was trained in, and takes its settings from it."
        )
    if bool(strategy) + bool(agent or model) + (policy is not None) + bool(learner) != 1:
        raise TradesimError("Say what to test: either --agent (or --model), or --strategy.")
    if strategy:
        if context.recipe or sample or engine != "backtrader":
            raise TradesimError(
                "--recipe, --sample and --engine batch are for agents. A strategy takes --set and --config."
            )
        from tradesim.jobs.traders.strategy import StrategyTrader

        return StrategyTrader(strategy, context.settings)
    check_single(context.market)
    if agent or model:
        from tradesim.jobs.traders.agent import AgentTrader

        return AgentTrader(agent, context, model, sample, engine)
    from tradesim.jobs.traders.outside import OutsideTrader

    return OutsideTrader(learner, policy, env, context.settings, engine)
