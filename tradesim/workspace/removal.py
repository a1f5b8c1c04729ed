"""Removing what is stored, by id or by market."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tradesim.base.errors import TradesimError
from tradesim.workspace.cards import model_shelf, training_shelf
from tradesim.workspace.folder import Shelf, Workspace


def remove(shelves: Sequence[Shelf[Any]], names: Sequence[str]) -> list[str]:
    """Remove the entries that ``names`` give by id or by market, or none if any name is unknown. Returns their ids."""
    first = shelves[0]
    with first.workspace.unchanging():
        stored = [(shelf, entry) for shelf in shelves for entry in shelf.entries()]
        for name in names:
            if not any(name in (entry.id, entry.market) for _, entry in stored):
                place = f"the {first.kind} in {first.workspace.folder}"
                raise TradesimError(f"Nothing was removed: {name} is no id or market among {place}.")
        chosen = [(shelf, entry) for shelf, entry in stored if entry.id in names or entry.market in names]
        for shelf, entry in chosen:
            shelf.remove(entry)
    return [entry.id for _, entry in chosen]


def remove_models(workspace: Workspace, names: Sequence[str]) -> list[str]:
    """Remove models or unfinished trainings. A model takes with it the state from which it could be trained on."""
    trainings = training_shelf(workspace)
    with workspace.unchanging():
        removed = remove([model_shelf(workspace), trainings], names)
        for entry in trainings.entries():
            with suppress(TradesimError):  # A damaged one is listed, and removed by its own id.
                if trainings.card(entry).model_id in removed:
                    trainings.remove(entry)
    return removed
