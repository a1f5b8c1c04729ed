"""The peers on the faint markets. Each returns its position on the test bars of an exam."""

from tempfile import TemporaryDirectory

import numpy as np
from exams import banded

import tradesim
from tradesim.data.bars import format_time
from tradesim.features.windows import compute_features

PPO_STEPS, PPO_DISCOUNT = 100_000, 0.9


def _table(exam):
    """Return the newest bar's long-memory features and the time, and each bar's move in volatilities."""
    span = range(exam.training.start, exam.test.stop)
    inputs = np.zeros((span.stop, 36))
    inputs[span.start :] = compute_features(exam.market.bars, span, 1, "pairs", "long_memory").inputs(np.array(span))
    learned = inputs[exam.training.start : exam.training.stop]
    return (inputs - learned.mean(0)) / (learned.std(0) + 1e-9), (exam.moves / exam.units).clip(-5, 5)


def _traded(exam, forecast):
    """Follow a forecast outside the band that would be best on the training bars if it were right."""
    band, first = exam.best_band(forecast, forecast * exam.units, exam.training), exam.test.start
    return banded(forecast[first:], *band) / exam.units[first:]


def ridge(exam, seed):
    from sklearn.linear_model import RidgeCV

    inputs, moves = _table(exam)
    rows = np.array(exam.training)
    return _traded(
        exam, RidgeCV(np.logspace(2, 7, 16), fit_intercept=False).fit(inputs[rows], moves[rows]).predict(inputs)
    )


def lightgbm(exam, seed):
    """The last fifth of the training bars chooses the number of trees, and then all of them are learned from."""
    import lightgbm

    inputs, moves = _table(exam)
    rows = np.array(exam.training)
    early, late = np.split(rows, [len(rows) * 4 // 5])
    settings = {"learning_rate": 0.02, "num_leaves": 6, "min_data_in_leaf": 1_000, "feature_fraction": 0.5}
    settings |= {"seed": seed, "num_threads": 1, "verbose": -1}
    checked = [lightgbm.Dataset(inputs[late], moves[late])]
    stopping = [lightgbm.early_stopping(100, verbose=False)]
    trial = lightgbm.train(settings, lightgbm.Dataset(inputs[early], moves[early]), 1_000, checked, callbacks=stopping)
    model = lightgbm.train(settings, lightgbm.Dataset(inputs[rows], moves[rows]), trial.best_iteration)
    return _traded(exam, model.predict(inputs))


def ppo(exam, seed):
    """Stable-Baselines3's, on the same features and account, with real rewards."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv

    from tradesim.environments import TradingEnv

    market, start = exam.market, format_time(exam.market.bars.time[exam.test.start])
    settings = {"features": "long_memory", "window_bars": 1, "max_stop_volatilities": 50, "max_drawdown": None}
    env = TradingEnv(market, end=start, settings=settings)
    envs = DummyVecEnv([lambda: TradingEnv(market, end=start, interface=env.interface)] * 8)
    model = PPO("MlpPolicy", envs, gamma=PPO_DISCOUNT, n_steps=256, batch_size=256, seed=seed, device="cpu")
    model.learn(PPO_STEPS)
    with TemporaryDirectory() as scratch:
        result = tradesim.backtest(market, policy=model, env=env, start=start, engine="batch", workspace=scratch)
    return exam.position(result.backtest.run)


POSITIONS = {"ridge": ridge, "lightgbm": lightgbm, "ppo": ppo}
