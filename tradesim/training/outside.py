"""Policies that another library trained in the Gymnasium environments."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tradesim.account.actions import ACTION_SIZE
from tradesim.arrays import Singles
from tradesim.engines.batch import Engine
from tradesim.errors import TradesimError
from tradesim.market.market import Market
from tradesim.plugins import blamed_on
from tradesim.training.interface import Interface, Tested, to_shares

SCHOOLING = "tradesim_schooling"
"""The attribute of an observation space that holds it. Stable-Baselines3 saves the space with its model."""


@dataclass
class Schooling:
    """The bars that environments with one interface have offered. Plain values, since other libraries store it."""

    market: str
    interface_digest: str
    costs: dict[str, object]
    first_time: int
    end_time: int

    def include(self, other: Self) -> None:
        if (other.market, other.interface_digest) != (self.market, self.interface_digest):
            raise TradesimError(
                "The policy was trained in an environment with another market, span or settings, so its observations "
                "would mean something else here. Make the environment as it was in training, and give any further "
                "one interface=env.interface. One that was trained on fixed lots needs settings={'risk': None}."
            )
        self.first_time, self.end_time = min(self.first_time, other.first_time), max(self.end_time, other.end_time)


def interface_digest(interface: Interface) -> str:
    settings = interface.settings
    extra = [getattr(feature, "digest", feature) for feature in settings.extra_features]
    # Rounded, so that another processor's last bit is no change.
    scale = [f"{value:.4g}" for part in vars(interface.scaler).values() for value in part]
    rules = ", ".join(f"{name}={value!r}" for name, value in interface.rules.unlimited().as_stored().items())
    seen = repr([settings.window_bars, settings.features, extra, settings.time_inputs])[1:-1]
    facts = f"[{seen}, ActionRules({rules}), {scale}]"  # Other libraries' saved models hold a digest of this very text.
    return hashlib.sha256(facts.encode()).hexdigest()[:16]


def schoolings_of(policy: Any) -> list[Schooling]:
    """What a Stable-Baselines3 model remembers of the environments that it was made in and last trained in."""
    spaces = [getattr(policy, "observation_space", None)]
    if envs := getattr(policy, "get_env", lambda: None)():
        spaces += envs.get_attr("observation_space")
    spaces = [space for space in spaces if space is not None]
    if not all(hasattr(space, SCHOOLING) for space in spaces):
        raise TradesimError(
            "This model was not trained on a TradingEnv's own observations. If a wrapper changed them, pass a function "
            "that does the same and then predicts."
        )
    return [getattr(space, SCHOOLING) for space in spaces]


def acting_of(policy: Any) -> Callable[[Singles], Singles]:
    """From one observation to six numbers from -1 to 1, without exploration."""
    if getattr(getattr(policy, "get_vec_normalize_env", lambda: None)(), "norm_obs", False):
        raise TradesimError(
            "This model was trained behind VecNormalize, which changes its observations. They are scaled already: "
            "train with norm_obs=False, or pass a function that normalises and then predicts."
        )
    if hasattr(policy, "get_parameters") and type(policy).__name__.startswith("Recurrent"):
        raise TradesimError("A recurrent model needs its state. Pass a function that keeps it and predicts.")
    if not (hasattr(policy, "predict") or callable(policy)):
        raise TradesimError(f"A policy is a function or has a predict method, and {type(policy).__name__} is neither.")

    def act(observation: Singles) -> Singles:
        with blamed_on("The policy"):
            given = (
                policy.predict(observation, deterministic=True)[0]
                if hasattr(policy, "predict")
                else policy(observation)
            )
            action = np.asarray(given, np.float32)
            if action.shape != (ACTION_SIZE,):
                raise TradesimError(f"it must return {ACTION_SIZE} numbers, not shape {action.shape}.")
        return action

    return act


def play_outside(
    act: Callable[[Singles], Singles], interface: Interface, market: Market, span: range, engine: Engine
) -> Tested:
    """Trade one account with ``act``, which is shown what the environment would show."""
    features, actions = interface.features(market, span), np.zeros((len(span), ACTION_SIZE), np.float32)

    def decide(step: int, accounts: Singles) -> Singles:
        observations = features.inputs(np.array([span.start + step]), interface.scaler.accounts(accounts))
        actions[step] = to_shares(act(observations[0]))
        return actions[step : step + 1]

    return Tested(engine(market, span, interface.rules, decide), actions, features.forecasts)
