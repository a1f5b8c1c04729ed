"""Gymnasium environments on the batch engine, so that any learner meets the same account and observations.

They need the ``gym`` extra.
"""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from tradesim.account.actions import ACTION_SIZE
from tradesim.account.episodes import MONEY, OUTCOME_SIZE, REWARD, Scene, show, step_episodes
from tradesim.account.observation import ACCOUNT_SIZE
from tradesim.base.arrays import Flags, Floats, Singles
from tradesim.base.errors import TradesimError
from tradesim.base.jit import bind
from tradesim.engines.batch import check_actions
from tradesim.features.windows import first_tradable_bar
from tradesim.market.market import Market
from tradesim.market.spans import Moment, training_span, warmed_up
from tradesim.training.interface import Interface, fit_interface
from tradesim.training.outside import SEEN_BARS, STANCES, SeenBars, interface_digest, stances
from tradesim.training.rewards import Rewards
from tradesim.training.scaling import INPUT_LIMIT, market_size
from tradesim.training.settings import MAX_PASSES, SCALE_FREE, TrainingSettings
from tradesim.workspace.fingerprints import comparable_costs

_seen: WeakKeyDictionary[Interface, SeenBars] = WeakKeyDictionary()


class TradingVectorEnv(VectorEnv[Singles, Singles, Any]):
    """Many accounts on one market, stepped by a single compiled call.

    An observation is the scaled window, time and account that tradesim's own agents see. The reward is the change in
    equity after costs, in units of a bar's usual move on the largest position. An episode is ``pass_bars`` long, from
    a random start if the span is longer; running out of bars truncates it, and ruin or the drawdown limit ends it.

    ``settings`` are an agent's, so they can add features or replace the reward. For an environment on other bars that
    means the same to a policy, pass the first one's ``interface``. ``tradesim.backtest`` gives a policy its report.

    On a basket, each episode trades one of its symbols, so that one policy learns them all.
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
        if render_mode is not None:
            raise TradesimError(f"The environment draws nothing, so render_mode cannot be {render_mode!r}.")
        if not 1 <= num_envs <= MAX_PASSES:
            raise TradesimError(f"num_envs must be from 1 to {MAX_PASSES:,}, not {num_envs:,}.")
        inherited: Mapping[str, object] = SCALE_FREE if market.is_basket else {}
        if interface:
            inherited = {name: getattr(interface.settings, name) for name in TrainingSettings.model_fields}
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

        self._lineup = lineup = chosen.lineup(market, self.span)
        self._episode_bars = min(chosen.pass_bars, max(map(len, lineup.stretches)))
        self._starts, rules = lineup.starts(self._episode_bars), self.interface.rules
        features, scaler = self.interface.features(lineup), self.interface.scaler
        is_plain = not (self.interface.settings.reward or self.interface.forecaster)
        self._rewards = None if is_plain else Rewards(lineup, self.interface, features.forecasts)
        self._book = lineup.open(self._starts[:1].repeat(num_envs), self._episode_bars, rules)
        self._new_accounts, deposit = lineup.new_accounts(rules), 100.0 * market.terms.deposit
        self._scene = Scene(
            features=features.values,
            times=features.times,
            first_row=features.first_bar,
            window_bars=features.window_bars,
            account_scale=np.stack([scaler.account_mean, scaler.account_spread]),
            limit=INPUT_LIMIT,
            bar_risk=100 * float(scaler.bar_risk[0]) / (deposit if rules.risk_pct else 1),
            deposit=deposit,
            shares=np.zeros((num_envs, ACTION_SIZE), np.float32),
            observations=np.zeros(self.observation_space.shape or (), np.float32),
            outcomes=np.zeros((num_envs, OUTCOME_SIZE)),
        )
        self._ended = np.ones(num_envs, np.bool_)

    @cached_property
    def _step(self) -> Callable[[], tuple[float, float, bool, bool]]:
        return bind(step_episodes, self._book, self._scene)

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
        return self._scene.observations.copy(), {"equity": self._scene.outcomes[:, MONEY].copy()}

    def step(self, actions: Singles) -> tuple[Singles, Floats, Flags, Flags, dict[str, Any]]:
        restarting = self._ended if self._ended.any() else None
        if restarting is not None:
            self._restart(restarting)  # Only to give them a bar to play, since all accounts step together.
        scene = self._scene
        _write_actions(scene.shares, actions)
        if math.isnan(self._step()[0]):
            check_actions(scene.shares)
        self._work_out_rewards()
        if restarting is not None:
            self._restart(restarting)
        earned, equity, terminated, truncated = scene.outcomes.T
        self._ended = terminated + truncated > 0
        return scene.observations.copy(), earned.copy(), terminated > 0, truncated > 0, {"equity": equity.copy()}

    def _work_out_rewards(self) -> None:
        """Replace the plain rewards by the user's own, or by the expected ones."""
        if self._rewards:
            accounts, each = self._book.accounts, np.arange(self.num_envs)
            before, after = (self._book.history[each, accounts["bar"] - accounts["first_bar"] - ago] for ago in (1, 0))
            rows = accounts["bar"] + accounts["offset"] - 1
            self._scene.outcomes[:, REWARD] = self._rewards.of(rows, before, self._scene.shares, after).net

    def _restart(self, which: Flags) -> None:
        rows = self._starts[self.np_random.integers(len(self._starts), size=which.sum())]
        self._book.accounts[which] = self._lineup.place(self._new_accounts, rows, self._episode_bars)
        self._scene.outcomes[which] = 0
        show(self._book, self._scene)


class TradingEnv(gymnasium.Env[Singles, Singles]):
    """One account of ``TradingVectorEnv``, whose keyword arguments it takes."""

    def __init__(self, market: Market, **options: Any) -> None:
        self._vector = TradingVectorEnv(market, 1, **options)
        self.interface, self.span = self._vector.interface, self._vector.span
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space
        self._has_ended = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        super().reset(seed=seed)
        self._vector.np_random, self._has_ended = self.np_random, False
        observations, info = self._vector.reset()
        return observations[0], {"equity": float(info["equity"][0])}

    def step(self, action: Singles) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        if self._has_ended:  # As the vector does.
            observation, info = self.reset()
            return observation, 0.0, False, False, info
        shares, observation, step = self._parts
        _write_actions(shares, action)
        reward, equity, terminated, truncated = step()
        if reward != reward or self._vector._rewards:
            check_actions(shares)
            self._vector._work_out_rewards()
            reward = float(self._vector._scene.outcomes[0, REWARD])
        self._has_ended = terminated or truncated
        return observation.copy(), reward, terminated, truncated, {"equity": equity}

    @cached_property
    def _parts(self) -> tuple[Singles, Singles, Callable[[], tuple[float, float, bool, bool]]]:
        return self._vector._scene.shares[0], self._vector._scene.observations[0], self._vector._step

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_parts"}


def _write_actions(shares: Singles, actions: Singles) -> None:
    if (shape := actions.shape if type(actions) is np.ndarray else np.shape(actions)) != shares.shape:
        raise TradesimError(f"Actions must be shaped {shares.shape}, not {shape}.")
    shares[...] = actions


class DiscreteActions(gymnasium.ActionWrapper[Singles, np.int64, Singles]):
    """A ``TradingEnv`` for learners such as DQN: 0 is flat, 1 long and 2 short, at the largest position."""

    def __init__(self, env: TradingEnv) -> None:
        super().__init__(env)
        self.action_space = Discrete(len(STANCES))

    def action(self, action: np.int64) -> Singles:
        return stances(action)
