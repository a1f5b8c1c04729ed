import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import DQN

import tradesim
from support.learning import Spy, planted_market
from tradesim import TradesimError
from tradesim.account.layout import EQUITY
from tradesim.account.lineup import Lineup
from tradesim.engines.batch import play
from tradesim.environments import DiscreteActions, TradingEnv, TradingVectorEnv
from tradesim.environments.stable_baselines import TradingVecEnv
from tradesim.market.market import build_market
from tradesim.market.synthetic import synthetic_symbol
from tradesim.market.terms import Terms
from tradesim.training.acting import SharedPolicy
from tradesim.training.devices import CPU
from tradesim.training.inputs import Inputs

LONG = np.array([1, 1, 1, -1, -1, -1], np.float32)


@pytest.mark.filterwarnings("error", "ignore:.*not having a spec")
def test_gymnasiums_checker_passes():
    check_env(TradingEnv(planted_market(), settings={"pass_bars": 50}))


def test_the_environment_is_the_agents_own_account_and_observations():
    market = planted_market()
    env = TradingEnv(market, settings={"pass_bars": 6_500, "max_drawdown": None})
    face, span, spy = env.interface, env.span, Spy()
    policy = SharedPolicy(spy, Inputs(Lineup(market, span), face, CPU), [span.start], len(span), True)
    played = play(Lineup(market, range(len(market.bars))), [span.start], len(span), face.rules, policy)

    observation, rewards = env.reset(seed=0)[0], []
    for step, action in enumerate(played.actions[0]):
        assert np.array_equal(observation, spy.shown[step][0])
        observation, reward, terminated, truncated, info = env.step(2 * action.astype(np.float64) - 1)
        rewards.append(reward)
        assert (terminated, truncated) == (False, step == len(span) - 1)
    equity = played.book.history[0, :, EQUITY]
    assert info["equity"] == equity[-1]
    assert np.array(rewards) * face.scaler.bar_risk * equity[:-1] / 10_000 == pytest.approx(np.diff(equity), abs=1e-4)


def test_a_finished_account_restarts_on_the_next_step():
    envs = TradingVectorEnv(planted_market(), 3, settings={"pass_bars": 10})
    envs.reset(seed=1)
    steps = [envs.step(np.tile(LONG, (3, 1))) for _ in range(22)]
    assert [number for number, step in enumerate(steps) if step[3].all()] == [9, 20]
    observations, rewards, _, _, info = steps[10]
    assert rewards.tolist() == [0, 0, 0]
    assert info["equity"].tolist() == [10_000] * 3
    assert not observations[:, -8:].any()
    assert all(step[0] in envs.observation_space for step in steps)


def test_ruin_terminates_one_account_and_leaves_the_other():
    market = build_market(
        planted_market().bars, synthetic_symbol(), Terms(deposit=100, leverage=10_000, stop_out_pct=0)
    )
    envs = TradingVectorEnv(market, 2, settings={"max_lots": 1})
    envs.reset(seed=0)
    ended = np.array([envs.step(np.stack([LONG * (-1) ** step, np.zeros(6)]))[2] for step in range(200)])
    assert ended[:, 0].any()
    assert not ended[:, 1].any()


def test_later_bars_keep_the_training_scale():
    market = planted_market()
    training = TradingEnv(market)
    later = TradingEnv(market, start="2020-02-12", interface=training.interface)
    assert later.span.start >= training.span.stop
    assert later.interface.scaler is training.interface.scaler


@pytest.mark.parametrize(("action", "message"), [(np.zeros(5), "shaped"), (np.full(6, np.nan), "not a number")])
def test_a_bad_action_is_a_clear_error(action, message):
    env = TradingEnv(planted_market())
    env.reset(seed=0)
    with pytest.raises(TradesimError, match=message):
        env.step(action)


def test_a_mask_resets_only_the_accounts_that_it_names():
    envs = TradingVectorEnv(planted_market(), 3)
    envs.reset(seed=1)
    observations, _, _, _, info = envs.step(np.tile(LONG, (3, 1)))
    after, after_info = envs.reset(options={"reset_mask": np.array([False, True, False])})
    assert np.array_equal(after[[0, 2]], observations[[0, 2]])
    assert after_info["equity"].tolist() == [info["equity"][0], 10_000, info["equity"][2]]
    assert info["equity"][1] != 10_000


def test_a_pickled_environment_goes_on_as_the_original_does():
    env = TradingEnv(planted_market(), render_mode=None)
    env.reset(seed=2)
    env.step(LONG)
    copy = pickle.loads(pickle.dumps(env))
    for action in (LONG, -LONG, LONG):
        (ours, *our_rest), (theirs, *their_rest) = env.step(action), copy.step(action)
        assert np.array_equal(ours, theirs)
        assert our_rest == their_rest


def test_the_drawdown_limit_ends_an_episode():
    env = TradingEnv(planted_market(), settings={"max_drawdown": 0.01})
    env.reset(seed=0)
    assert any(env.step(side * LONG)[2] for side in (1, -1, 1, -1))


@pytest.mark.parametrize("is_vector", [False, True])
def test_dqn_trains_on_discrete_actions_and_is_tested(is_vector):
    market = planted_market()
    env = TradingVecEnv(market, 4, discrete=True) if is_vector else DiscreteActions(TradingEnv(market))
    model = DQN("MlpPolicy", env, buffer_size=500, learning_starts=20, seed=0).learn(60)
    lots = tradesim.backtest(market, policy=model, env=env).equity.lots
    assert len(lots) == 160
    assert lots.any()


def test_the_stable_baselines_vector_restarts_within_the_step_that_ends():
    envs = TradingVecEnv(planted_market(), 2, discrete=True, settings={"pass_bars": 10})
    envs.seed(0)
    envs.reset()
    observations, _, ended, infos = [envs.step(np.array([1, 2])) for _ in range(10)][-1]
    assert ended.all()
    assert all(info["TimeLimit.truncated"] for info in infos)
    assert [(info["terminal_observation"][-5:-3] > 0).tolist() for info in infos] == [[True, False], [False, True]]
    assert not observations[:, -8:].any()
