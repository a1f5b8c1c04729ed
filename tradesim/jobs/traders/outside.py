"""A policy of another library's as a trader: a trained one, or a function that trains one in an environment."""

import copy
import uuid
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tradesim.account.actions import ACTION_SIZE
from tradesim.account.lineup import Lineup
from tradesim.account.run import Run
from tradesim.base.arrays import Singles
from tradesim.base.errors import TradesimError
from tradesim.base.plugins import blamed_on
from tradesim.base.progress import SILENT, Progress
from tradesim.brokers.pilot import Pilot
from tradesim.data.bars import format_time
from tradesim.engines.batch import Decide, Engine, run_policy
from tradesim.evidence.backtest import Backtest, ModelUsed
from tradesim.jobs.context import Context
from tradesim.jobs.ranges import Values
from tradesim.jobs.traders.policies import PolicyTest, policy_pilot
from tradesim.jobs.traders.records import find_engine
from tradesim.jobs.traders.trader import Trader
from tradesim.jobs.workers.executors import JobResult
from tradesim.market.market import Market
from tradesim.training.interface import Interface, Tested, to_shares
from tradesim.training.outside import SEEN_BARS, SeenBars, stances
from tradesim.training.settings import TrainingSettings, split_limits
from tradesim.workspace.fingerprints import cost_changes


class OutsideTrader(Trader):
    def __init__(
        self, learner: Callable[..., Any] | None, policy: Any, env: Any, settings: Mapping[str, object], engine: str
    ) -> None:
        if learner is not None and not callable(learner):
            raise TradesimError(f"A learner is a function from an environment and a seed to a policy, not {learner!r}.")
        self._learner, self._policy, self._env, self._fixed, self._engine = learner, policy, env, dict(settings), engine

    @property
    def name(self) -> str:
        named = self._learner or self._policy
        return getattr(named, "__name__", type(named).__name__)

    def test(self, context: Context) -> Backtest:
        """Test a trained policy. It is in-sample before the end of any environment that had its interface."""
        market, (interface, act, seen, limits) = context.market, self._trained(context.market)
        test = PolicyTest(context, interface.settings.window_bars, self._engine)
        limited = interface.limited(market, test.span, limits, float(str(seen.costs["deposit"])))
        played = _played(act, limited, market, test.span, find_engine(self._engine), context.progress)
        changes = cost_changes(seen.costs, market)
        notes = [f"The policy was trained on other terms: {'; '.join(changes)}."] if changes else []
        # Its weights are out of reach, so it is known by what it did.
        used = ModelUsed(f"{self.name}-{zlib.crc32(played.actions.tobytes()):08x}", seen.first_time, seen.end_time)
        return test.record(
            limited,
            played,
            self.name,
            {"policy": "mean"},
            notes,
            used,
            len(getattr(self._env, "unwrapped", self._env).span),
        )

    def _trained(self, market: Market) -> tuple[Interface, Callable[[Singles], Singles], SeenBars, Values]:
        env, (others, limits) = getattr(self._env, "unwrapped", self._env), split_limits(self._fixed)
        if others:
            raise TradesimError("A policy takes its settings from env, the environment that it was trained in.")
        if (interface := getattr(env, "interface", None)) is None:
            raise TradesimError(f"env must be the TradingEnv that the policy was trained in, not {type(env).__name__}.")
        act, seen = _acting_of(self._policy), copy.copy(getattr(env.observation_space, SEEN_BARS))
        for remembered in _remembered_bars(self._policy):
            seen.include(remembered)
        if seen.market != market.name:
            raise TradesimError(f"The policy was trained on {seen.market}, but these bars are {market.name}.")
        return interface, act, seen, limits

    def pilot(self, context: Context, span: range) -> Pilot:
        interface, act, seen, limits = self._trained(context.market)
        limited = interface.limited(context.market, span, limits, float(str(seen.costs["deposit"])))
        # Its weights are out of reach, so it is known by what it does with some made-up observations.
        probes = np.random.default_rng(0).normal(size=(8, *self._env.observation_space.shape)).astype(np.float32)
        mark = zlib.crc32(np.array([act(one) for one in probes]).round(3).tobytes())
        used = ModelUsed(f"{self.name}-{mark:08x}", seen.first_time, seen.end_time)
        return policy_pilot(limited, partial(_decider, act, limited), self.name, {}, used)

    def identity(self) -> list[object]:
        return [uuid.uuid4().hex]

    def settings(self, values: Values) -> Values:
        return TrainingSettings.chosen(self.changes(values), "Environment").model_dump(mode="json")

    def changes(self, values: Values) -> Values:
        return self._fixed | values

    def fit(
        self, market: Market, span: range, candidates: Sequence[Values], seed: int, progress: Progress
    ) -> JobResult:
        from tradesim.environments import TradingEnv  # Gymnasium is an extra.

        start, end = format_time(market.bars.time[span.start]), format_time(market.end_time(span))
        env = TradingEnv(market, start=start, end=end, settings=self.changes(candidates[0]))
        with blamed_on(f"The learner {self.name}"):
            policy = self._learner and self._learner(env, seed)
        _acting_of(policy)  # Refused now, it fails this job and not the whole test.
        _remembered_bars(policy)
        return JobResult({"chosen": candidates[0]}, held=(policy, env.interface))

    def trade(self, market: Market, span: range, fitted: JobResult, seed: int, peak_equity: float = 0) -> Run:
        policy, interface = fitted.held
        return _played(_acting_of(policy), interface.after_peak(peak_equity), market, span, run_policy, SILENT).run


def _played(
    act: Callable[[Singles], Singles],
    interface: Interface,
    market: Market,
    span: range,
    engine: Engine,
    progress: Progress,
) -> Tested:
    lineup = interface.settings.lineup(market, span)
    return interface.trade(lineup, *_decider(act, interface, lineup), engine, progress)


def _decider(act: Callable[[Singles], Singles], interface: Interface, lineup: Lineup) -> tuple[Decide, Singles | None]:
    """Trade each symbol with ``act``, which is shown what the environment would show."""
    features = interface.features(lineup)

    def decide(step: int, accounts: Singles) -> Singles:
        observations = features.inputs(lineup.coming_rows[step], interface.scaler.accounts(accounts))
        return to_shares(np.array([act(one) for one in observations]))

    return decide, features.forecasts


def _remembered_bars(policy: Any) -> list[SeenBars]:
    """Return what a Stable-Baselines3 model remembers of the environments that it was made in and last trained in."""
    spaces = [getattr(policy, "observation_space", None)]
    if envs := getattr(policy, "get_env", lambda: None)():
        spaces += envs.get_attr("observation_space")
    spaces = [space for space in spaces if space is not None]
    if not all(hasattr(space, SEEN_BARS) for space in spaces):
        raise TradesimError(
            "This model was not trained on a TradingEnv's own observations. If a wrapper changed them, pass a function "
            "that does the same and then predicts."
        )
    return [getattr(space, SEEN_BARS) for space in spaces]


def _acting_of(policy: Any) -> Callable[[Singles], Singles]:
    """Return a function from one observation to six numbers from -1 to 1, without exploration."""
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
            is_discrete = np.ndim(given) == 0 and np.asarray(given).dtype.kind in "iu"
            action = stances(given) if is_discrete else np.asarray(given, np.float32)
            if action.shape != (ACTION_SIZE,):
                raise TradesimError(f"it must return {ACTION_SIZE} numbers, not shape {action.shape}.")
        return action

    return act
