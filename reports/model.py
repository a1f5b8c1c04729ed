"""The report of a saved model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tradesim.base.text import assignments, printable
from tradesim.data.bars import format_time
from tradesim.market.synthetic import synthetic_symbol
from tradesim.reports.document import Document, Section, Tile
from tradesim.reports.report import Report, data_frame
from tradesim.reports.widgets import Curve, curves_widget
from tradesim.reports.wording import SYNTHETIC, Label, moment, number
from tradesim.workspace.cards import CHECKPOINT_BARS, ModelCard

if TYPE_CHECKING:
    import pandas

CHECKPOINT_KEYS = ("updates", "learning_profit", "validation_profit")
_SHOWN_CHECKPOINTS = 12


@dataclass(frozen=True, eq=False)
class ModelReport(Report):
    """How a model was trained."""

    id: str
    card: ModelCard
    title: str = "Model"

    @property
    def checkpoints(self) -> pandas.DataFrame:
        """Return the net profit on the learning and on the validation bars, by the number of updates."""
        columns = zip(CHECKPOINT_KEYS, zip(*self.card.checkpoints, strict=True), strict=True)
        return data_frame(dict(columns)).set_index("updates").astype(float)

    @property
    def _is_synthetic(self) -> bool:
        return self.card.market.rpartition("-")[0] == synthetic_symbol().name

    def to_dict(self) -> dict[str, Any]:
        card = self.card
        times = {name: format_time(getattr(card, name)) for name in ("trained_from", "learned_to", "trained_to")}
        checkpoints = [dict(zip(CHECKPOINT_KEYS, row, strict=True)) for row in card.checkpoints]
        about = {"model": self.id, "synthetic": self._is_synthetic, **card.model_dump(mode="json"), **times}
        return about | {"checkpoints": checkpoints}

    def document(self) -> Document:
        card, checkpoints = self.card, self.card.account_profits()
        saved = next(row for row in checkpoints if row[0] == card.chosen_updates)
        span = f"Learned from {moment(card.trained_from)} until {moment(card.learned_to)}"
        why = "This is no test: these bars were learned from."
        tiles = [
            Tile("Bars", number(card.bar_count, 0), f"{card.recipe} recipe, seed {card.seed}"),
            Tile("Saved checkpoint", number(saved[0], 0), f"of {card.checkpoints[-1][0]:,} updates"),
            Tile("Learning profit", number(saved[1], signed=True), "an account, on bars that it learned from"),
        ]
        if saved[2] is not None:
            span += f", validated until {moment(card.trained_to)}"
            why = "Neither figure is a test: one was learned from, and the other picked the best of several."
            tiles.append(
                Tile("Validation profit", number(saved[2], signed=True), "an account, on the bars that picked it")
            )
        sections = [
            learning_section(card),
            Section("Settings", figures=[(name, str(value)) for name, value in card.settings.items()], is_detail=True),
            Section(
                "Costs in training", figures=[(name, str(value)) for name, value in card.costs.items()], is_detail=True
            ),
        ]
        labels = [
            Label("NOT A TEST", f"{why} Run backtest on bars from {format_time(card.trained_to)[:16]} on.", "yellow")
        ]
        subject = [span, *([f"Changed: {assignments(card.changed)}"] if card.changed else [])]
        labels += [SYNTHETIC] if self._is_synthetic else []
        return Document(f"{self.title} {self.id} for {card.market}", subject, labels, tiles, sections)

    def __repr__(self) -> str:
        return printable(f"<ModelReport {self.id}: {self.card.market}, {self.card.chosen_updates:,} updates>")


def learning_section(card: ModelCard) -> Section:
    """Describe how the net profit went as the model learned."""
    checkpoints, curves = card.account_profits(), []
    updates = np.array([row[0] for row in checkpoints])
    is_saved = updates == card.chosen_updates
    for place, name, colour in ((1, "Learning", "blue"), (2, "Validation", "orange")):
        if checkpoints[0][place] is not None:
            profits = np.array([row[place] for row in checkpoints], float)
            curves.append(Curve(name, updates, profits, colour, "dots"))
            curves.append(Curve("Saved", updates[is_saved], profits[is_saved], "green", "star"))
    stride, table = -(-len(checkpoints) // _SHOWN_CHECKPOINTS), [["Updates", "Learning", "Validation"]]
    for index, (at, learning, validation) in enumerate(checkpoints, start=1):
        if index % stride == 0 or at == card.chosen_updates:
            table.append(
                [f"{at:,}{' saved' if at == card.chosen_updates else ''}", number(learning), number(validation)]
            )
    caption = f"Of an average account of {card.costs['deposit']:,.0f} over about {CHECKPOINT_BARS} bars, after costs."
    return Section("Net profit in training", caption, curves_widget(curves, x_title="Updates"), table)
