"""The vector environment, as Stable-Baselines3 takes it."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from stable_baselines3.common.vec_env import VecEnv

from tradesim.base.arrays import Flags, Floats, Singles
from tradesim.base.errors import TradesimError
from tradesim.environments import TradingVectorEnv
from tradesim.market.market import Market
from tradesim.training.outside import STANCES, stances


class TradingVecEnv(VecEnv):
    """A ``TradingVectorEnv``, whose keyword arguments it takes. With ``discrete``, actions are ``DiscreteActions``."""

    render_mode = None

    def __init__(self, market: Market, num_envs: int = 64, *, discrete: bool = False, **options: Any) -> None:
        self._vector, self._is_discrete = TradingVectorEnv(market, num_envs, **options), discrete
        self.interface, self.span = self._vector.interface, self._vector.span
        actions = Discrete(len(STANCES)) if discrete else self._vector.single_action_space
        super().__init__(num_envs, self._vector.single_observation_space, actions)

    def reset(self) -> Singles:
        observations, _ = self._vector.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = stances(actions) if self._is_discrete else actions

    def step_wait(self) -> tuple[Singles, Floats, Flags, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self._vector.step(self._actions)
        infos: list[dict[str, Any]] = [{"equity": equity} for equity in info["equity"].tolist()]
        if (ended := terminated | truncated).any():  # Its finished accounts restart within the same step.
            for index in np.flatnonzero(ended).tolist():
                infos[index] |= {"terminal_observation": observations[index], "TimeLimit.truncated": truncated[index]}
            observations, _ = self._vector.reset(options={"reset_mask": ended})
        return observations, rewards, ended, infos

    def close(self) -> None:
        self._vector.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise TradesimError("The accounts are not separate environments, so they have no attributes of their own.")

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any) -> list[Any]:
        raise TradesimError("The accounts are not separate environments, so they have no methods of their own.")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
