"""Testing a policy that was trained in a Gymnasium environment."""

import copy
import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tradesim.api.agent_testing import find_engine, policy_result, span_to_test, warm_up_note
from tradesim.api.backtesting import shortfalls
from tradesim.errors import TradesimError
from tradesim.market.features import first_tradable_bar
from tradesim.market.market import Market
from tradesim.market.spans import Moment, warmed_up
from tradesim.replay.marks import cost_changes
from tradesim.results import Backtest, ModelUsed
from tradesim.training.outside import SCHOOLING, acting_of, play_outside, schoolings_of

if TYPE_CHECKING:
    from tradesim.environments import TradingEnv, TradingVectorEnv


def backtest_policy(
    market: Market,
    policy: Any,
    env: "TradingEnv | TradingVectorEnv",
    *,
    start: Moment = None,
    end: Moment = None,
    engine: str = "backtrader",
    name: str | None = None,
    limits: Mapping[str, object] | None = None,
) -> Backtest:
    """Test a Stable-Baselines3 model, or any function from an observation to an action, that was trained in ``env``.

    With no ``start``, on the last fifth of the bars. The test is in-sample if it starts before the end of ``env``, or
    of any environment that was made with its interface.
    """
    run_on, act, env = find_engine(engine), acting_of(policy), getattr(env, "unwrapped", env)
    interface = getattr(env, "interface", None)
    if interface is None:
        raise TradesimError(f"env must be the TradingEnv that the policy was trained in, not {type(env).__name__}.")
    schooling = copy.copy(getattr(env.observation_space, SCHOOLING))
    for remembered in schoolings_of(policy):
        schooling.include(remembered)
    if schooling.market != market.name:
        raise TradesimError(f"The policy was trained on {schooling.market}, but these bars are {market.name}.")

    asked = span_to_test(market, start, end)
    span = warmed_up(market, asked, first_tradable_bar(interface.settings.window_bars), 1, "a test")
    limited = interface.limited(market, span, limits or {}, float(str(schooling.costs["deposit"])))
    played = play_outside(act, limited, market, span, run_on)

    notes = [*warm_up_note(asked, span), *shortfalls(market, asked, start, end)]
    if changes := cost_changes(schooling.costs, market):
        notes.append(f"The policy was trained on other terms: {'; '.join(changes)}.")
    name = name or getattr(policy, "__name__", type(policy).__name__)
    # Its weights are out of reach, so it is known by what it did.
    used = ModelUsed(f"{name}-{zlib.crc32(played.actions.tobytes()):08x}", schooling.first_time, schooling.end_time)
    return policy_result(market, span, limited, played, name, engine, {"policy": "mean"}, notes, used, len(env.span))
