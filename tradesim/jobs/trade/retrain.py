"""Training a session's model on with the newer bars, and comparing the two on bars that neither saw."""

from typing import Any, Unpack

from tradesim.agents import AgentName, find_agent
from tradesim.base.errors import TradesimError
from tradesim.base.progress import SILENT
from tradesim.base.settings import check_range
from tradesim.data.bars import format_time
from tradesim.features.windows import first_tradable_bar
from tradesim.jobs.backtest import backtest
from tradesim.jobs.context import Data, Options
from tradesim.jobs.models import stored_model
from tradesim.jobs.stored import compare
from tradesim.jobs.trade.job import context_of, for_stored_model, open_session
from tradesim.reports.comparison import Comparison
from tradesim.training.devices import find_device
from tradesim.training.limits import check_training
from tradesim.training.resuming import Training
from tradesim.training.settings import LIMITS
from tradesim.workspace.folder import Workspace
from tradesim.workspace.sessions import SessionStore

_FEWEST_BARS = 100


def retrain(
    data: Data = None,
    *,
    name: str,
    agent: AgentName | None = None,
    test_bars: int | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Train on from the session's model, and test both on the last ``test_bars``: by default half of the newer bars.

    The old model's result comes first. The session is left as it is, and may be running.
    """
    check_range("--test-bars", test_bars, _FEWEST_BARS, 10**9)
    given: dict[str, Any] = {key: value for key, value in options.items() if value}
    store, progress = SessionStore(Workspace(given.pop("workspace", None)), name), given.pop("progress", SILENT)
    if not ((state := store.load()) and state.model):
        raise TradesimError(f"There is no session {name} that runs a model in {store.workspace.folder}.")
    device = given.pop("device", "auto")
    context = for_stored_model(context_of(open_session(store, data, None, given, progress), given, device))
    features = {key: value for key, value in context.settings.items() if key not in LIMITS}
    market, old = context.market, stored_model(context, agent, state.trader_id, features)
    if old is None:
        raise ValueError("A model that is named by its id is either found or refused.")
    settings, kind = old.policy.settings, find_agent(agent or old.card.agent)
    newer = range(market.bars.index_at(old.card.trained_to), len(market.bars))
    held_back = test_bars or max(len(newer) // 2, _FEWEST_BARS)
    if len(newer) < held_back + _FEWEST_BARS:
        raise TradesimError(
            f"Too few new bars: there are {len(newer):,} since {old.id} was trained, and retraining needs "
            f"{_FEWEST_BARS} to learn from and {held_back:,} to compare on."
        )
    first = max(market.bars.index_at(old.card.trained_from), first_tradable_bar(settings.window_bars))
    span = range(first, newer.stop - held_back)
    market.check(span)
    check_training(kind, settings, market, span)
    runs_on = find_device(device, progress)
    new = Training(
        store.workspace, market, span, kind, old.card.recipe, settings, old.card.seed, runs_on, progress, old
    ).run(train_on=False)
    test: Options = {
        "start": format_time(market.bars.time[span.stop]),
        "settings": context.settings,
        "workspace": store.workspace.folder,
    }
    results = [backtest(market, agent=agent, model=one.id, engine="batch", **test) for one in (old, new)]
    progress.say(f"To trade the new model: tradesim trade --name {state.name} --swap-model {new.id}")
    return compare(*results, workspace=store.workspace.folder)
