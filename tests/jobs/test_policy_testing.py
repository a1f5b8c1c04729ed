"""Backtesting a policy that was trained in the Gymnasium environment."""

import numpy as np
import pytest
from gymnasium.wrappers import FrameStackObservation
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import tradesim
from fixtures.small import made_up
from support.learning import planted_market
from tradesim import TradesimError
from tradesim.data.bars import format_time
from tradesim.environments import TradingEnv

EAGER = {"window_bars": 2, "dead_zone": 0, "rebalance_step": 0, "pass_bars": 6_500}
MARKET = planted_market()


def backtest_policy(market, policy, env, **options):
    return tradesim.backtest(market, policy=policy, env=env, **options).backtest


def at(bar):
    return format_time(MARKET.bars.time[bar])


def environment(end=500):
    return TradingEnv(MARKET, end=at(end), settings=EAGER)


def ppo(env):
    return PPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0, device="cpu")


def test_the_backtest_is_the_environments_own_episode_in_both_engines():
    env = environment()
    model = ppo(env).learn(64)
    model.policy.action_net.weight.data *= 100  # Or it would hardly trade.
    tests = [backtest_policy(MARKET, model, env, start=at(600), engine=engine) for engine in ("backtrader", "batch")]

    later = TradingEnv(MARKET, start=at(600), interface=env.interface)
    observation, equity = later.reset(seed=0)[0], []
    for _ in later.span:
        observation, *_, info = later.step(model.predict(observation, deterministic=True)[0])
        equity.append(info["equity"])
    for test in tests:
        assert len(test.run.deals) > 10
        assert test.run.equity[:-1].tolist() == equity[:-1]  # The test closes out on its last bar.
        assert (test.trader, test.in_sample, test.evidence is None) == ("PPO", False, False)


def test_in_sample_ends_where_the_environment_did():
    env = environment()
    labels = [backtest_policy(MARKET, lambda _: np.zeros(6), env, start=at(bar)).in_sample for bar in (499, 500)]
    assert labels == [True, False]


def test_a_saved_model_remembers_every_environment_of_its_interface(tmp_path):
    env = environment()
    model = ppo(env)
    TradingEnv(MARKET, start=at(500), end=at(650), interface=env.interface)  # As for choosing the best checkpoint.
    model.save(tmp_path / "model")
    loaded = PPO.load(tmp_path / "model", device="cpu")
    assert [backtest_policy(MARKET, loaded, environment(), start=at(bar)).in_sample for bar in (649, 650)] == [
        True,
        False,
    ]
    with pytest.raises(TradesimError, match="as it was in training"):
        backtest_policy(MARKET, loaded, environment(end=300), start=at(300))


def test_a_policy_that_would_be_shown_something_else_is_refused():
    env, moved = environment(), ppo(environment())
    moved.set_env(environment(end=700))
    for policy, market, message in (
        (ppo(VecNormalize(DummyVecEnv([lambda: env]))), MARKET, "VecNormalize"),
        (ppo(FrameStackObservation(env, 2)), MARKET, "wrapper"),
        (moved, MARKET, "as it was in training"),
        (ppo(env), tradesim.load_market(made_up(), symbol="EURUSD"), "trained on SYNTHETIC-H1"),
        (lambda _: [0, 1], MARKET, "6 numbers"),
        (lambda _: np.full(6, np.nan), MARKET, "not a number"),
        ("PPO", MARKET, "is neither"),
    ):
        with pytest.raises(TradesimError, match=message):
            backtest_policy(market, policy, env)
