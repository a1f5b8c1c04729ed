"""Trained models: storing them, finding them, and checking them against the market that they are used on."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from tradesim.account.actions import ActionRules
from tradesim.errors import TradesimError
from tradesim.market.features import FEATURES_VERSION
from tradesim.market.market import Market
from tradesim.replay.marks import cost_changes, costs_digest, warm_up_digest
from tradesim.training.agent import Agent
from tradesim.training.devices import CPU, seeded
from tradesim.training.policy import Policy
from tradesim.training.scaling import Scaler
from tradesim.training.weights import grouped, load_weights, ungrouped, weights_of
from tradesim.workspace.cards import ModelCard, model_shelf
from tradesim.workspace.container import DamagedFileError
from tradesim.workspace.folder import Entry, Workspace, content_id


@dataclass(frozen=True, eq=False)
class Model:
    id: str
    card: ModelCard
    policy: Policy

    def differences(self, market: Market) -> list[str]:
        """How this market differs from the one that the model was trained on."""
        card, bars, found = self.card, market.bars, []
        span = market.span_between(card.trained_from, card.trained_to)
        # A file that holds only some of the training bars, or none, has nothing to be compared with.
        covered = bars.time[0] <= card.trained_from and market.end_time(range(len(bars))) >= card.trained_to
        warm_up = warm_up_digest(market, span, self.policy.settings.window_bars)
        if covered and (bars.digest(span) != card.bars_digest or warm_up not in (None, card.warm_up_digest)):
            found.append(f"The bars that {self.id} was trained on have changed: {bars.source} has others for its span.")
        changes = cost_changes(card.costs, market)
        if covered and not (found or changes) and costs_digest(market, span) != card.costs_digest:
            changes = ["its bars had another clock, conversion rate or --detail"]
        if changes:
            found.append(f"{self.id} was trained on other terms: {'; '.join(changes)}.")
        return found


def save_model(workspace: Workspace, card: ModelCard, policy: Policy) -> Model:
    arrays = ungrouped({"actor": weights_of(policy.actor.state_dict()), "scaler": asdict(policy.scaler)})
    model_id = content_id(card.agent, card, arrays)
    model_shelf(workspace).add(card.market, model_id, card, arrays)
    return Model(model_id, card, policy)


def named_model(workspace: Workspace, model_id: str, market: Market) -> Entry:
    entry = model_shelf(workspace).find(model_id)
    if entry is None:
        raise TradesimError(f"There is no model {model_id} in {workspace.folder}. `tradesim models` lists them.")
    made_for = model_shelf(workspace).card(entry).market
    if made_for != market.name:
        raise TradesimError(f"Model {model_id} was made for {made_for}, but these bars are {market.name}.")
    return entry


def newest_model(
    workspace: Workspace, agent: Agent, market: Market, recipe: str | None, overrides: Mapping[str, object]
) -> Model | None:
    """The agent's newest model for this market, among those of the recipe and settings asked for, if any were."""
    shelf = model_shelf(workspace)
    wanted = agent.settings(recipe or "default", overrides).model_dump(mode="json", include=set(overrides))
    with workspace.unchanging():
        for entry in reversed(shelf.entries(market.name)):
            if entry.id.rpartition("-")[0] == agent.name:
                card = shelf.card(entry)
                matches = all(card.settings.get(name) == value for name, value in wanted.items())
                if matches and recipe in (None, card.recipe) and card.market == market.name:
                    return load_model(workspace, entry, agent)
    return None


def load_model(workspace: Workspace, entry: Entry, agent: Agent) -> Model:
    card, arrays = model_shelf(workspace).read(entry)
    if card.agent != agent.name:
        raise TradesimError(f"Model {entry.id} is {card.agent}'s, not {agent.name}'s.")
    if card.features_version != FEATURES_VERSION:
        raise TradesimError(f"Model {entry.id} needs features that this tradesim lacks. Upgrade to use it.")
    settings = agent.settings_type.checked(card.settings, f"Model {entry.id}")
    with seeded(CPU):  # The throwaway first weights must not move the caller's random numbers.
        actor = agent.make_actor(settings, None)
    try:
        groups = grouped(arrays)
        load_weights(actor, groups["actor"])
        return Model(entry.id, card, Policy(settings, ActionRules(**card.rules), Scaler(**groups["scaler"]), actor))
    except (KeyError, RuntimeError, TypeError) as error:
        raise DamagedFileError(entry.path, "its weights do not fit its settings") from error
