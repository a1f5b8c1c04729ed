"""One backtest for agents and strategies alike, counted among the workspace's trials and stored there."""

from collections.abc import Mapping
from typing import Any, Unpack

from tradesim.agents import AgentName
from tradesim.base.errors import NotStoredError, TradesimError
from tradesim.evidence.backtest import Backtest
from tradesim.jobs.context import Context, Data, Options
from tradesim.jobs.traders import Strategy, find_trader
from tradesim.reports.result import Result
from tradesim.workspace.cards import model_shelf
from tradesim.workspace.counting import CountedTest
from tradesim.workspace.folder import Workspace


def backtest(
    data: Data = None,
    *,
    agent: AgentName | None = None,
    model: str | None = None,
    strategy: Strategy | None = None,
    policy: Any = None,
    env: Any = None,
    sample: bool = False,
    engine: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Test an ``agent``, a stored ``model`` or a ``strategy``, as ``tradesim backtest`` does.

    A ``policy`` is one that another library trained in ``env``, one of tradesim's Gymnasium environments.
    """
    context = Context.of(data, options)
    trader = find_trader(context, agent, strategy, model=model, policy=policy, env=env, sample=sample, engine=engine)
    tested, workspace = trader.test(context), context.workspace
    counted = CountedTest(workspace, context.market, tested, _settings_of(workspace, tested), context.origins)
    try:
        return Result(counted.stored())
    except TradesimError as error:
        raise NotStoredError(str(error), Result(counted.backtest)) from error


def _settings_of(workspace: Workspace, tested: Backtest) -> Mapping[str, object]:
    models = model_shelf(workspace)
    with workspace.unchanging():
        entry = models.find(tested.model.id) if tested.model else None
        return models.card(entry).settings if entry else tested.parameters
