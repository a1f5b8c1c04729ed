"""The page of a saved model."""

import numpy as np

from tradesim.reports import jobs
from tradesim.reports.html.curves import Curve, curves_widget
from tradesim.reports.html.page import Document, Section, Tile
from tradesim.reports.wording import Label, number
from tradesim.workspace.cards import ModelCard


def model_page(model_id: str, card: ModelCard) -> Document:
    checkpoints = card.account_profits()
    saved = next(row for row in checkpoints if row[0] == card.chosen_updates)
    tiles = [
        Tile("Saved checkpoint", number(saved[0], 0), f"of {card.checkpoints[-1][0]:,} updates"),
        Tile("Learning profit", number(saved[1], signed=True), "an account, on bars that it learned from"),
        Tile(
            "Validation profit",
            number(saved[2], signed=True),
            "" if saved[2] is None else "an account, on the bars that picked it",
        ),
        Tile("Bars", number(card.bar_count, 0), f"{card.recipe} recipe, seed {card.seed}"),
    ]
    updates = np.array([row[0] for row in card.checkpoints])
    sections = []
    for place, name, colour in ((1, "Learning", "blue"), (2, "Validation", "orange")):
        if saved[place] is not None:
            profits = np.array([row[place] for row in checkpoints], float)
            is_saved = updates == card.chosen_updates
            curves = [
                Curve(name, updates, profits, colour, "dots"),
                Curve("Saved", updates[is_saved], profits[is_saved], "green", "star"),
            ]
            widget, caption = curves_widget(curves, x_title="Updates"), f"Net profit. {jobs.profit_basis(card)}"
            sections.append(Section(f"{name} bars", caption, widget, is_half=saved[2] is not None))
    sections.append(Section("Settings", figures=[(name, str(value)) for name, value in card.settings.items()]))
    sections.append(Section("Costs in training", figures=[(name, str(value)) for name, value in card.costs.items()]))
    labels = [Label("NOT A TEST", jobs.no_test(card), "yellow"), *jobs.model_labels(card)]
    return Document(f"Model {model_id} for {card.market}", [jobs.training_span(card)], labels, tiles, sections)
