"""Opening a stored model by its id, with only the code that the user named."""

from collections.abc import Mapping

from tradesim.agents import NAMES, AgentName, find_agent
from tradesim.errors import TradesimError
from tradesim.market.market import Market
from tradesim.training.models import Model, load_model, named_model
from tradesim.training.settings import TrainingSettings
from tradesim.workspace.cards import model_shelf
from tradesim.workspace.folder import Workspace


def model_by_id(
    workspace: Workspace,
    model_id: str,
    market: Market,
    agent: "AgentName | None",
    recipe: str | None,
    settings: Mapping[str, object],
) -> Model:
    if recipe or set(settings) - {"extra_features"}:
        raise TradesimError("A model has its own settings. Give either --model, or --recipe, --config and --set.")
    named = TrainingSettings.chosen(settings, "Settings").extra_features
    with workspace.unchanging():
        entry = named_model(workspace, model_id, market)
        maker = model_shelf(workspace).card(entry).agent
        if not agent and maker not in NAMES:
            raise TradesimError(
                f"Model {model_id} needs your own agent, and tradesim runs only code that you name. "
                f"Pass --agent FILE.py:{maker.partition('-')[0]}, or the name of its entry point."
            )
        model = load_model(workspace, entry, find_agent(agent or maker), named)
    if unused := [one for one in named if one not in model.policy.settings.extra_features]:
        raise TradesimError(f"Model {model_id} was not trained with the feature {unused[0]}.")
    return model
