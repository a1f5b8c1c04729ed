"""An agent through Cerebro, against the batch engine."""

from dataclasses import fields, is_dataclass, replace

import backtrader as bt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.markets import make_bars, make_market
from support.orders import cerebro_on
from tradesim.account.actions import ActionRules
from tradesim.account.lineup import Lineup
from tradesim.base.errors import TradesimError
from tradesim.engines.batch import run_policy
from tradesim.strategies.adapter import AgentStrategy, run_agent

BARS = 60
RULES = ActionRules(max_lots=1.0, max_stop_distance=0.003)


def jumpy_market(seed, symbol="EURUSD", *, detail=False, **terms):
    """Hourly bars made of quarter hours, with gaps between them."""
    draws = np.random.default_rng(seed)
    moves = draws.normal(0, 30, (BARS * 4, 4))
    moves[:, 0] *= np.where(draws.random(BARS * 4) < 0.05, 15, 0)
    paths = (110_000 + moves.round().cumsum().reshape(-1, 4)) / 1e5
    quarters, hours = (
        [(path[0], path.max(), path.min(), path[-1]) for path in paths.reshape(-1, ticks)] for ticks in (4, 16)
    )
    return make_market(hours, symbol, detail=make_bars(quarters, timeframe=900) if detail else None, **terms)


def policy(seed):
    """Random actions that also depend on the account, so that a wrong input shows as a different deal."""
    noise = np.random.default_rng(seed).random((BARS, 1, 6), np.float32)
    return lambda step, accounts: (noise[step] + 100 * accounts.sum()) % 1


def flattened(record):
    if not is_dataclass(record):
        return record
    return {field.name: flattened(getattr(record, field.name)) for field in fields(record)}


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    start=st.sampled_from([0, 1, 7, BARS - 1]),
    symbol=st.sampled_from(["EURUSD", "USDCHF"]),
    detail=st.booleans(),
    stop_distance=st.sampled_from([0.0003, 0.003, 0.1]),
    terms=st.fixed_dictionaries(
        {
            "deposit": st.sampled_from([300, 10_000]),
            "leverage": st.sampled_from([100, 500]),
            "spread": st.sampled_from([0, 25, "default"]),
            "commission": st.sampled_from([0, 3.33]),
            "slippage": st.sampled_from([0, 4]),
            "swap": st.sampled_from([None, (-70, 30)]),
        }
    ),
)
def test_both_engines_give_the_same_run(seed, start, symbol, detail, stop_distance, terms):
    market, rules = jumpy_market(seed, symbol, detail=detail, **terms), replace(RULES, max_stop_distance=stop_distance)
    batch, cerebro = (
        engine(Lineup(market, range(start, BARS)), rules, policy(seed)) for engine in (run_policy, run_agent)
    )
    np.testing.assert_equal(flattened(cerebro), flattened(batch))


def test_an_action_that_is_not_a_number_is_an_error():
    with pytest.raises(TradesimError, match="not a number"):
        run_agent(
            Lineup(jumpy_market(0), range(5)), RULES, lambda step, accounts: np.full((1, 6), np.nan if step == 4 else 1)
        )


def test_analyzers_see_the_agents_deals():
    market = jumpy_market(1, "USDCHF", spread="default", swap=None, commission=3.5)
    cerebro = cerebro_on(market, AgentStrategy, parameters={"rules": RULES, "decide": policy(1)}, stdstats=True)
    cerebro.addanalyzer(bt.analyzers.TradeAnalyzer)
    cerebro.addindicator(bt.ind.SMA, period=10)
    (agent,) = cerebro.run()
    profit = run_policy(Lineup(market, range(BARS)), RULES, policy(1)).balance[-1] - 10_000
    assert agent.analyzers[0].get_analysis().pnl.net.total == pytest.approx(profit)
    assert profit != 0


def test_the_position_is_right_when_nothing_listens():
    sizes = []

    class Looking(AgentStrategy):
        def next(self):
            sizes.append(self.position.size)
            super().next()

    cerebro = cerebro_on(jumpy_market(2), Looking, parameters={"rules": RULES, "decide": policy(2)})
    cerebro.run()
    assert sizes == (cerebro.broker.result().lots * 100_000).round().tolist()
    assert any(sizes)
