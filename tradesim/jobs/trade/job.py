"""Starting, resuming and stopping a session."""

import gc
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack, cast

from filelock import FileLock, Timeout

from tradesim.agents import AgentName
from tradesim.base.errors import TradesimError
from tradesim.base.progress import SILENT, Progress
from tradesim.base.settings import check_range
from tradesim.brokers.pilot import Pilot
from tradesim.jobs.context import Context, Data, Options
from tradesim.jobs.download import METATRADER, Listing
from tradesim.jobs.trade.bars import BarSource, digests
from tradesim.jobs.trade.session import Session
from tradesim.jobs.traders import Strategy, find_trader
from tradesim.market.market import Market
from tradesim.reports.report import Report
from tradesim.strategies import BUILT_IN
from tradesim.training.settings import LIMITS
from tradesim.workspace.folder import Workspace
from tradesim.workspace.sessions import SessionState, SessionStore

POLL_SECONDS, EXCHANGE_POLL_SECONDS, STOP_SECONDS = 1, 10, 180
_OWN = ("start", "recipe", "settings", "risk", "max_drawdown", "side", "seed")
"""The stored keywords that are not those of ``load_market``."""


def trade(
    data: Data = None,
    *,
    name: str,
    broker: str | None = None,
    agent: AgentName | None = None,
    model: str | None = None,
    strategy: Strategy | None = None,
    policy: Any = None,
    env: Any = None,
    once: bool = False,
    stop: bool = False,
    daily_loss: float | None = None,
    real_money: bool = False,
    unproven: bool = False,
    swap_model: str | None = None,
    accept_revision: bool = False,
    **options: Unpack[Options],
) -> Report:
    """Run the session ``name``, or resume it, until it is interrupted. With ``once``, handle the new bars and return.

    ``stop`` closes its positions and ends it for good.
    """
    check_range("--daily-loss", daily_loss, 0.01, 100)
    given: dict[str, Any] = {
        key: value for key, value in options.items() if value is not None and value != () and value != {}
    }
    store, progress = SessionStore(Workspace(given.pop("workspace", None)), name), given.pop("progress", SILENT)
    device, end = given.pop("device", "auto"), given.pop("end", None)
    with _held(store, to_stop=stop):
        session = open_session(store, data, broker, given, progress)
        state, is_new = session.state, not session.state.trader_id
        if stop or state.is_stopped or store.stop_file.exists():
            return _stop(session)
        state.daily_loss = daily_loss or state.daily_loss
        session.source.is_new()
        if is_new and state.broker == METATRADER:
            session.check_account(real_money=real_money, is_unproven_allowed=True)
            session.link()
        if accept_revision:
            state.revision, state.seen, session.source.revised = None, digests(session.market, state.last_time), None
        context = context_of(session, given, device)
        trader = {"agent": agent, "model": model, "strategy": strategy, "policy": policy, "env": env}
        pilot = session.begin(context, trader) if is_new else resumed_pilot(session, context, trader, swap_model)
        session.pin(pilot)
        if state.link:
            session.check_account(real_money=real_money, is_unproven_allowed=unproven)
        store.save(state)
        with suppress(KeyboardInterrupt):
            is_over = session.step(pilot, end, is_first=True) if once else False
            while not (once or is_over or store.stop_file.exists()):
                is_over = _poll(session, pilot, end)
        session.reload()
        return _stop(session) if store.stop_file.exists() else session.report()


def _poll(session: Session, pilot: Pilot, end: str | None) -> bool:
    """Take one step, and wait. A fault may pass, so it is only told."""
    handled = session.state.last_time
    try:
        if session.step(pilot, end):
            return True
        if session.state.last_time != handled:
            gc.collect()  # The last bar's market may hang in a cycle, and the command line seldom looks for those.
    except TradesimError as error:
        session.reload()
        session.broker.tell(f"Waiting: {error}")
        session.store.save(session.state)
    session.progress.show(session.status())
    is_exchange = any(one.source != METATRADER for one in session.source.listings)
    time.sleep(EXCHANGE_POLL_SECONDS if is_exchange else POLL_SECONDS)
    return False


def _stop(session: Session) -> Report:
    state, deadline = session.state, time.time() + STOP_SECONDS
    if not state.is_stopped:
        state.is_stopped = True
        session.broker.tell("The session was stopped.")
        session.store.save(state)
    while not session.broker.flatten():
        if time.time() > deadline:
            raise TradesimError(
                f"The session is stopped, but not yet flat. {state.events[-1].partition('  ')[2]} "
                "Run --stop again, or close its positions in the terminal."
            )
        time.sleep(POLL_SECONDS)
    for target in state.targets:
        target.held_lots, target.lots, target.stop, target.take_profit, target.why = 0, 0, None, None, ""
    session.store.save(state)
    return session.report()


@contextmanager
def _held(store: SessionStore, *, to_stop: bool) -> Iterator[None]:
    """Hold the session's lock. One who has come to stop it asks any process that runs it to let go."""
    if to_stop and store.load() is None:
        raise TradesimError(f"There is no session {store.name} in {store.workspace.folder}.")
    store.folder.mkdir(parents=True, exist_ok=True)
    if to_stop:
        store.stop_file.touch()
    lock = FileLock(store.folder / "lock")
    try:
        lock.acquire(timeout=2 * STOP_SECONDS if to_stop else 0)
    except Timeout:
        raise TradesimError(f"Another process is running the session {store.name}.") from None
    try:
        yield
    finally:
        lock.release()


def open_session(
    store: SessionStore, data: Data, broker: str | None, given: Mapping[str, Any], progress: Progress
) -> Session:
    """Return the stored session, or a new one. What is given again must be what it was begun with."""
    options = json.loads(json.dumps({key: _stored(key, value) for key, value in given.items()}, default=str))
    if broker not in (None, "paper", METATRADER):
        raise TradesimError(f"Unknown broker {broker!r}. Choose from: paper, {METATRADER}.")
    if (state := store.load()) is None:
        if broker == METATRADER and "start" in given:
            raise TradesimError("A session at a broker begins now, so it takes no --from.")
        if broker == METATRADER and data is None and "symbol" in given:
            data = f"{METATRADER}:{given['symbol']}"
        state = SessionState(name=store.name, broker=broker or "paper", data=[], options=options)
    for key, value in (options | ({"broker": broker} if broker else {})).items():
        if value != (stored := (state.options | {"broker": state.broker}).get(key)):
            raise TradesimError(
                f"The session {state.name} was begun with {key}={stored}, not {value}. Start another for that."
            )
    if data is not None:
        sources = [
            str(one) if Listing.of(str(one)) else _stored("data", one)
            for one in (data if isinstance(data, list | tuple) else [data])
            if isinstance(one, str | os.PathLike)
        ]
        state.data, data = sources, sources or data
    elif not (data := state.data):
        raise TradesimError("Give the session its bars with --data: files that grow, or a source such as mt5:EURUSD.")
    reading = {key: value for key, value in state.options.items() if key not in (*_OWN, "adopted")}
    if isinstance(data, Market) and reading:
        raise TradesimError(f"A market has its own terms. Give {', '.join(reading)} to load_market instead.")
    return Session(
        state, store, BarSource(data, reading | state.options.get("adopted", {}), store.folder, progress), progress
    )


def _stored(key: str, value: Any) -> Any:
    """Return an option as it is kept. A file is named so that it is found from any folder."""
    return str(Path(value).expanduser().resolve()) if key in ("data", "symbols", "detail") else value


def context_of(session: Session, given: Mapping[str, Any], device: str) -> Context:
    """Return the context that the session was begun in. Stored settings that name code count only if named again."""
    own = {key: value for key, value in session.state.options.items() if key in _OWN}
    own["settings"] = given.get("settings") or {
        key: value for key, value in own.get("settings", {}).items() if key not in ("extra_features", "reward")
    }
    where = {"workspace": session.store.workspace.folder, "progress": session.progress, "device": device}
    return Context.of(session.market, cast(Options, own | where))


def for_stored_model(context: Context) -> Context:
    """Return the context less what a stored model has for itself: only its limits and named features still count."""
    kept = {key: value for key, value in context.settings.items() if key in (*LIMITS, "extra_features")}
    return replace(context, settings=kept, recipe=None)


def resumed_pilot(session: Session, context: Context, trader: dict[str, Any], swap_model: str | None) -> Pilot:
    """Return the trader that the session is pinned to, or the model that is to take over."""
    state, market = session.state, context.market
    if state.model and trader["policy"] is None:
        if trader["model"] not in (None, state.trader_id, swap_model):
            raise TradesimError(
                f"The session is pinned to {state.trader_id}. To change that, pass --swap-model {trader['model']}."
            )
        trader, context = trader | {"model": swap_model or state.trader_id}, for_stored_model(context)
    elif swap_model:
        raise TradesimError("--swap-model is for a session that runs a stored model.")
    elif not (trader["strategy"] or trader["policy"]):
        if state.trader not in BUILT_IN:
            raise TradesimError(
                f"The session runs {state.trader}, and tradesim runs only code that you name. Name it again."
            )
        trader = trader | {"strategy": state.trader}
    first = market.bars.index_at(state.start_time)
    pilot = find_trader(context, **trader).pilot(context, range(first, len(market.bars)))
    if pilot.id != (swap_model or state.trader_id):
        raise TradesimError(
            f"The session is pinned to {state.trader} as it was. This is other code: start another session."
        )
    if swap_model and pilot.model and pilot.model.trained_to > state.last_time + market.bars.timeframe_seconds:
        raise TradesimError(f"{swap_model} has seen bars that the session has yet to trade. Let it catch up first.")
    return pilot
