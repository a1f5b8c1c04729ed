"""Trained models: storing them, finding them, and checking them against the market that they are used on."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tradesim.base.arrays import Singles
from tradesim.base.errors import TradesimError
from tradesim.base.own_code import Code
from tradesim.features.extra import ExtraFeature
from tradesim.features.windows import FEATURES_VERSION
from tradesim.market.basket import listed
from tradesim.market.market import Market
from tradesim.training.agent import Agent
from tradesim.training.feature_changes import changed_features
from tradesim.training.policy import Policy
from tradesim.training.settings import TrainingSettings
from tradesim.workspace.cards import ModelCard, model_shelf
from tradesim.workspace.container import DamagedFileError
from tradesim.workspace.fingerprints import cost_changes, costs_digest, warm_up_digest
from tradesim.workspace.folder import Entry, Workspace, content_id

_EXTRA_ROWS = "features.extra"


@dataclass(frozen=True, eq=False)
class Model:
    id: str
    card: ModelCard
    policy: Policy
    changed: Mapping[str, object]
    """The settings that differ from its recipe's."""
    extra_rows: Singles | None = None
    """The values of the user's own features on the training bars."""

    def differences(self, market: Market) -> list[str]:
        """Return how this market differs from the one that the model was trained on."""
        card, bars, found = self.card, market.bars, []
        if (card.market, card.symbols) != (market.name, market.basket_symbols):
            known = card.symbols or (card.market.rpartition("-")[0],)
            unseen = [one.symbol.name for one in market.members if one.symbol.name not in known]
            never = f" It never saw {listed(unseen)}." if unseen else ""
            return [f"{self.id} was trained on {listed(known)}.{never}"]
        span = market.span_between(card.trained_from, card.trained_to)
        # A file that holds only some of the training bars, or none, has nothing to be compared with.
        covered = bars.time[0] <= card.trained_from and market.end_time(range(len(bars))) >= card.trained_to
        warm_up = warm_up_digest(market, span, self.policy.settings.window_bars)
        if covered and (
            bars.digest(span, extra=False) != card.bars_digest or warm_up not in (None, card.warm_up_digest)
        ):
            found.append(
                f"The bars that {self.id} was trained on have changed: {bars.source} has others for its span, "
                "or they are now mended in another way."
            )
        elif covered and self.extra_rows is not None:
            found += [
                f"The feature {name} has changed: it has other values on the bars that {self.id} was trained on."
                for name in changed_features(self.policy.settings, market, span, self.extra_rows)
            ]
        changes = cost_changes(card.costs, market)
        if covered and not (found or changes) and costs_digest(market, span) != card.costs_digest:
            changes = ["its bars had other spreads, or another clock, conversion rate or --detail"]
        if changes:
            found.append(f"{self.id} was trained on other terms: {'; '.join(changes)}.")
        return found


def save_model(workspace: Workspace, card: ModelCard, policy: Policy, extra_rows: Singles | None = None) -> Model:
    arrays = policy.arrays()
    if extra_rows is not None:
        arrays[_EXTRA_ROWS] = extra_rows
    model_id = content_id(card.agent, card, arrays)
    model_shelf(workspace).add(card.market, model_id, card, arrays)
    return Model(model_id, card, policy, card.changed or {}, extra_rows)


def named_model(workspace: Workspace, model_id: str, market: Market) -> Entry:
    entry = model_shelf(workspace).find(model_id)
    if entry is None:
        raise TradesimError(f"There is no model {model_id} in {workspace.folder}. `tradesim models` lists them.")
    card = model_shelf(workspace).card(entry)
    shared = {name: value for name, value in card.settings.items() if name in TrainingSettings.model_fields}
    travels = TrainingSettings.checked(shared, f"Model {model_id}").is_scale_free
    if card.market != market.name and not (travels and card.market.rpartition("-")[2] == market.bars.timeframe):
        raise TradesimError(f"Model {model_id} was made for {card.market}, but these bars are {market.name}.")
    return entry


def newest_model(
    workspace: Workspace, agent: Agent, market: Market, recipe: str | None, overrides: Mapping[str, object]
) -> Model | None:
    """Return the agent's newest model for this market, among those of the recipe and settings asked for."""
    shelf = model_shelf(workspace)
    wanted = agent.settings(recipe or "default", overrides)
    with workspace.unchanging():
        for entry in reversed(shelf.entries(market.name)):
            if entry.id.rpartition("-")[0] == agent.name:
                card = shelf.card(entry)
                stored = agent.settings_type.checked(card.settings, f"Model {entry.id}")
                matches = all(getattr(stored, name) == getattr(wanted, name) for name in overrides)
                is_for_these = (card.market, card.symbols) == (market.name, market.basket_symbols)
                if matches and recipe in (None, card.recipe) and is_for_these:
                    return load_model(workspace, entry, agent, wanted.extra_features)
    return None


def outdated_note(workspace: Workspace, agent: Agent, market: Market, settings: TrainingSettings) -> list[str]:
    """Say so if a stored model was passed over because the user's code is not what it was trained with."""
    shelf, named = (
        model_shelf(workspace),
        [one for one in (*settings.extra_features, settings.reward) if isinstance(one, Code)],
    )
    with workspace.unchanging():
        for entry in reversed(shelf.entries(market.name)):
            maker, changed = entry.id.rpartition("-")[0], []
            if maker == agent.name and named:
                stored = agent.settings_type.checked(shelf.card(entry).settings, f"Model {entry.id}")
                earlier = [one for one in (*stored.extra_features, stored.reward) if isinstance(one, Code)]
                changed = [str(new) for new in named for old in earlier if new.name == old.name and new != old]
            elif maker != agent.name and _class_of(maker) == _class_of(agent.name) != "":
                changed = [_class_of(maker)]
            if changed:
                return [f"{entry.id} was not used: it was trained with other code for {changed[0]}."]
    return []


def _class_of(agent_name: str) -> str:
    """Return the class in the name of a user's agent, or nothing for a built-in one."""
    return agent_name.rpartition("-")[0]


def _with_named_code(settings: TrainingSettings, named: Sequence[ExtraFeature], model_id: str) -> TrainingSettings:
    """Put the user's code into stored settings.

    A model only recognises its features' code. What runs is what the user named.
    """
    given = {one.name: one for one in named if isinstance(one, Code)} | {one: one for one in named}
    for needed in settings.extra_features:
        if isinstance(needed, str) or needed in given:
            continue
        if needed.name in given:
            raise TradesimError(
                f"The code of the feature {needed} has changed since {model_id} was trained. "
                "Restore it, or train a new model."
            )
        names = [str(one) for one in settings.extra_features]
        value = names[0] if len(names) == 1 else f"'{json.dumps(names)}'"
        raise TradesimError(
            f"Model {model_id} needs your feature {needed}, and tradesim runs only code that you name. "
            f"Pass --set extra_features={value}, with the file's path."
        )
    features = tuple(given.get(one, one) for one in settings.extra_features)
    return settings.model_copy(update={"extra_features": features})


def load_model(workspace: Workspace, entry: Entry, agent: Agent, named: Sequence[ExtraFeature] = ()) -> Model:
    """Open a stored model. ``named`` are the features that the user gave."""
    card, arrays = model_shelf(workspace).read(entry)
    if card.agent != agent.name:
        namesake = _class_of(card.agent) == _class_of(agent.name) != ""
        cause = " Its code has changed since, or this is another class of the same name." if namesake else ""
        raise TradesimError(f"Model {entry.id} is {card.agent}'s, not {agent.name}'s.{cause}")
    if card.features_version != FEATURES_VERSION:
        raise TradesimError(f"Model {entry.id} needs features that this tradesim lacks. Upgrade to use it.")
    settings = _with_named_code(agent.settings_type.checked(card.settings, f"Model {entry.id}"), named, entry.id)
    try:
        policy = Policy.restored(agent, settings, card.rules, arrays)
        changed = agent.changed(card.recipe, settings) if card.changed is None else card.changed
        return Model(entry.id, card, policy, changed, arrays.get(_EXTRA_ROWS))
    except (KeyError, RuntimeError, TypeError) as error:
        raise DamagedFileError(entry.path, "its weights do not fit its settings") from error
