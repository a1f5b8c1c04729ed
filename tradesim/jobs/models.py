"""Finding the stored model that a job means, with only the code that the user named."""

from tradesim.agents import NAMES, AgentName, find_agent
from tradesim.base.errors import TradesimError
from tradesim.jobs.context import Context
from tradesim.jobs.ranges import Values
from tradesim.training.models import Model, load_model, named_model, newest_model
from tradesim.training.settings import TrainingSettings
from tradesim.workspace.cards import model_shelf


def stored_model(context: Context, agent: AgentName | None, model_id: str | None, settings: Values) -> Model | None:
    """Return the model with this id, or else the agent's newest with these settings, if it has one."""
    workspace, market = context.workspace, context.market
    if not model_id:
        return newest_model(workspace, find_agent(agent or ""), market, context.recipe, settings)
    if context.recipe or set(settings) - {"extra_features"}:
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
