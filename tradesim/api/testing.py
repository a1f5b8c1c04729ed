"""One backtest for agents and strategies alike, counted among the workspace's trials and stored there."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tradesim.api.backtesting import backtest_strategy
from tradesim.api.markets import load_market
from tradesim.api.reporting import Folder, Result
from tradesim.errors import TradesimError
from tradesim.market.market import Market
from tradesim.market.spans import Moment
from tradesim.progress import SILENT, Progress
from tradesim.results import Backtest
from tradesim.workspace.cards import model_shelf
from tradesim.workspace.counting import CountedTest
from tradesim.workspace.folder import Workspace
from tradesim.workspace.origins import split_origins

if TYPE_CHECKING:
    from tradesim.agents import AgentName
    from tradesim.api.markets import Source


class NotStoredError(TradesimError):
    """The test ran, but the workspace could not take it. ``result`` is the test."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


def backtest(
    data: "Market | Source | None" = None,
    *,
    agent: "AgentName | None" = None,
    model: str | None = None,
    strategy: str | type[Any] | None = None,
    policy: Any = None,
    env: Any = None,
    start: Moment = None,
    end: Moment = None,
    settings: Mapping[str, object] | None = None,
    risk: float | None = None,
    max_drawdown: float | None = None,
    side: str | None = None,
    recipe: str | None = None,
    sample: bool = False,
    engine: str = "backtrader",
    seed: int | None = None,
    device: str = "auto",
    workspace: Folder | None = None,
    progress: Progress = SILENT,
    **market_options: Any,
) -> Result:
    """Test an ``agent``, a stored ``model`` or a ``strategy``, as ``tradesim backtest`` does.

    ``data`` is a DataFrame, a file or a market, and by default the synthetic market. ``market_options`` are those of
    ``load_market``, such as ``symbol`` and ``spread``. ``settings`` are an agent's, or a strategy's parameters.
    A ``policy`` is one that another library trained in ``env``, one of tradesim's Gymnasium environments.
    ``risk``, ``max_drawdown`` and ``side`` limit any agent or policy, whatever it was trained under.
    """
    settings, origins = split_origins(settings)
    if (policy is None) != (env is None) or (policy is not None and (settings or recipe or sample)):
        raise TradesimError(
            "A policy needs env, the environment that it was trained in, and takes its settings from it."
        )
    if bool(strategy) + bool(agent or model) + (policy is not None) != 1:
        raise TradesimError("Say what to test: either --agent (or --model), or --strategy.")
    if strategy and (recipe or sample or engine != "backtrader"):
        raise TradesimError("--recipe, --sample and --engine batch are for agents. A strategy runs on Backtrader.")
    if isinstance(data, Market) and market_options:
        raise TradesimError(f"A market has its own terms. Give {', '.join(market_options)} to load_market instead.")
    limits = {"risk": risk, "max_drawdown": max_drawdown, "side": side}
    settings = {**(settings or {}), **{name: value for name, value in limits.items() if value is not None}}
    folder = Workspace(workspace)
    market = data if isinstance(data, Market) else load_market(data, **market_options)
    if strategy:
        tested = backtest_strategy(
            market, strategy, start=start, end=end, parameters=settings, seed=seed, progress=progress
        )
    elif policy is not None:
        from tradesim.api.policy_testing import backtest_policy

        tested = backtest_policy(market, policy, env, start=start, end=end, engine=engine, limits=settings)
    else:
        from tradesim.api.agent_testing import backtest_agent  # Only agents wait for torch.

        tested = backtest_agent(
            market,
            agent,
            model=model,
            start=start,
            end=end,
            sample=sample,
            engine=engine,
            recipe=recipe,
            settings=settings,
            seed=seed,
            device=device,
            workspace=workspace,
            progress=progress,
        )
    counted = CountedTest(folder, market, tested, _settings_of(folder, tested), origins)
    try:
        return Result(counted.stored())
    except TradesimError as error:
        raise NotStoredError(str(error), Result(counted.backtest)) from error


def _settings_of(workspace: Workspace, tested: Backtest) -> Mapping[str, object]:
    models = model_shelf(workspace)
    with workspace.unchanging():
        entry = models.find(tested.model.id) if tested.model else None
        return models.card(entry).settings if entry else tested.parameters
