"""Gymnasium environments on the batch engine, so that any learner meets the same account and observations.

They need the ``gym`` extra.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from tradesim.account.actions import ACTION_SIZE
from tradesim.account.books import open_book
from tradesim.account.observation import ACCOUNT_SIZE
from tradesim.account.stepping import observe_all, step_all
from tradesim.base.arrays import Flags, Floats, Singles
from tradesim.base.errors import TradesimError
from tradesim.base.jit import bind
from tradesim.engines.batch import check_actions
from tradesim.features.windows import first_tradable_bar
from tradesim.market.market import Market, check_single
from tradesim.market.spans import Moment, training_span, warmed_up
from tradesim.training.interface import Interface, fit_interface, to_shares
from tradesim.training.outside import SEEN_BARS, SeenBars, interface_digest
from tradesim.training.rewards import Rewards
from tradesim.training.scaling import INPUT_LIMIT, market_size
from tradesim.training.settings import MAX_PASSES, TrainingSettings
from tradesim.workspace.fingerprints import comparable_costs

_seen: WeakKeyDictionary[Interface, SeenBars] = WeakKeyDictionary()


class TradingVectorEnv(VectorEnv[Singles, Singles, Any]):
    """Many accounts on one market, stepped by a single compiled call.

    An observation is the scaled window, time and account that tradesim's own agents see. The reward is the change in
    equity after costs, in units of a bar's usual move on the largest position. An episode is ``pass_bars`` long, from
    a random start if the span is longer; running out of bars truncates it, and ruin or the drawdown limit ends it.

    ``settings`` are an agent's, so they can add features or replace the reward. For an environment on other bars that
    means the same to a policy, pass the first one's ``interface``. ``tradesim.backtest`` gives a policy its report.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012 (Gymnasium declares it so)

    def __init__(
        self,
        market: Market,
        num_envs: int = 64,
        *,
        start: Moment = None,
        end: Moment = None,
        settings: Mapping[str, object] | None = None,
        interface: Interface | None = None,
        render_mode: None = None,
    ) -> None:
        check_single(market)
        if render_mode is not None:
            raise TradesimError(f"The environment draws nothing, so render_mode cannot be {render_mode!r}.")
        if not 1 <= num_envs <= MAX_PASSES:
            raise TradesimError(f"num_envs must be from 1 to {MAX_PASSES:,}, not {num_envs:,}.")
        inherited = (
            {name: getattr(interface.settings, name) for name in TrainingSettings.model_fields} if interface else {}
        )
        if interface and set(settings or ()) - {"pass_bars"}:
            raise TradesimError("An interface brings its own settings. Only pass_bars can be changed beside it.")
        chosen = TrainingSettings.chosen({**inherited, **(settings or {})}, "Environment")
        first_bar = first_tradable_bar(chosen.window_bars)
        self.market = market
        self.span = warmed_up(market, training_span(market, start, end), first_bar, 2, "an environment")
        self.interface = interface or fit_interface(market, self.span, chosen)
        self.num_envs = num_envs
        self.single_observation_space = Box(-INPUT_LIMIT, INPUT_LIMIT, (market_size(chosen) + ACCOUNT_SIZE,))
        self.single_action_space = Box(-1, 1, (ACTION_SIZE,))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        seen = self._seen_bars()
        for space in (self.single_observation_space, self.observation_space):
            setattr(space, SEEN_BARS, seen)

        self._episode_bars = min(chosen.pass_bars, len(self.span))
        self._features = self.interface.features(market, self.span)
        self._rewards = Rewards(market, self.span, self.interface, self._features.forecasts)
        first_bars = [self.span.start] * num_envs
        self._book = open_book(market, first_bars, self._episode_bars, self.interface.rules, keep_deals=False)
        self._accounts = self._book.accounts
        self._new_account = self._accounts[0].copy()
        self._vectors = np.empty((num_envs, ACCOUNT_SIZE), np.float32)
        self._ended = np.ones(num_envs, np.bool_)

    @cached_property
    def _step(self) -> Callable[[Singles], None]:
        return bind(step_all, self._book, self._vectors, then=(np.empty((self.num_envs, ACTION_SIZE), np.float32),))

    def __getstate__(self) -> dict[str, Any]:
        """Return all but the bound call, which points into this process's memory."""
        return {name: value for name, value in vars(self).items() if name != "_step"}

    def _seen_bars(self) -> SeenBars:
        """Return the bars of all environments of this interface: even those that chose a checkpoint are seen."""
        market, digest = self.market, interface_digest(self.interface)
        times = int(market.bars.time[self.span.start]), market.end_time(self.span)
        own = SeenBars(market.name, digest, comparable_costs(market), *times)
        shared = _seen.setdefault(self.interface, own)
        if shared.market != own.market:
            raise TradesimError(f"This interface was made for {shared.market}, but these bars are {own.market}.")
        shared.include(own)
        return shared

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        super().reset(seed=seed)
        which = (options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_))
        if not isinstance(which, np.ndarray) or which.dtype != np.bool_ or which.shape != (self.num_envs,):
            raise TradesimError(f"reset_mask must be a NumPy array of {self.num_envs} booleans.")
        self._restart(which)
        self._ended = self._ended & ~which
        return self._observations(), {"equity": self._equity()}

    def step(self, actions: Singles) -> tuple[Singles, Floats, Flags, Flags, dict[str, Any]]:
        shares = np.ascontiguousarray(to_shares(actions))
        if shares.shape != self.action_space.shape:
            raise TradesimError(f"Actions must be shaped {self.action_space.shape}, not {shares.shape}.")
        check_actions(shares)
        restarting = self._ended if self._ended.any() else None
        if restarting is not None:
            self._restart(restarting)  # Only to give them a bar to play, since all accounts step together.
        before = self._equity()
        self._step(shares)
        if restarting is not None:
            self._restart(restarting)

        accounts, equity = self._accounts, self._equity()
        terminated = (accounts["ruined_after_bars"] > 0) | (accounts["halted_time"] > 0)
        truncated = (accounts["bar"] == accounts["end_bar"]) & ~terminated
        self._ended = terminated | truncated
        is_plain = not (self.interface.settings.reward or self.interface.forecaster)
        earned = (equity - before) / self._rewards.bar_risk(before) if is_plain else self._worked_rewards(shares)
        if restarting is not None:
            earned[restarting] = 0
        return self._observations(), earned, terminated, truncated, {"equity": equity}

    def _worked_rewards(self, actions: Singles) -> Floats:
        """Return the user's own rewards, or the expected ones."""
        each, bars_done = np.arange(self.num_envs), self._accounts["bar"] - self._accounts["first_bar"]
        before, after = self._book.history[each, (bars_done - 1).clip(min=0)], self._book.history[each, bars_done]
        return self._rewards.of(np.maximum(self._accounts["bar"] - 1, self.span.start), before, actions, after).net

    def _restart(self, which: Flags) -> None:
        spare_bars = len(self.span) - self._episode_bars
        first_bars = self.span.start + self.np_random.integers(spare_bars + 1, size=which.sum())
        accounts = self._accounts
        accounts[which] = self._new_account
        accounts["first_bar"][which] = accounts["bar"][which] = first_bars
        accounts["end_bar"][which] = first_bars + self._episode_bars
        observe_all(self._book, self._vectors)

    def _equity(self) -> Floats:
        equity: Floats = self._accounts["equity"] / 100
        return equity

    def _observations(self) -> Singles:
        return self._features.inputs(self._accounts["bar"], self.interface.scaler.accounts(self._vectors))


class TradingEnv(gymnasium.Env[Singles, Singles]):
    """One account of ``TradingVectorEnv``, whose keyword arguments it takes."""

    def __init__(self, market: Market, **options: Any) -> None:
        self._vector = TradingVectorEnv(market, 1, **options)
        self.interface, self.span = self._vector.interface, self._vector.span
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        super().reset(seed=seed)
        self._vector.np_random = self.np_random
        observations, info = self._vector.reset()
        return observations[0], {"equity": float(info["equity"][0])}

    def step(self, action: Singles) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        observations, earned, terminated, truncated, info = self._vector.step(np.asarray(action)[None])
        equity = {"equity": float(info["equity"][0])}
        return observations[0], float(earned[0]), bool(terminated[0]), bool(truncated[0]), equity
