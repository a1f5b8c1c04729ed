"""What ``collect`` and ``train`` print when they finish."""

from dataclasses import asdict

from rich.console import Console

from tradesim.market.bars import format_time
from tradesim.replay.collection import Collection
from tradesim.reports import wording
from tradesim.reports.files import json_text
from tradesim.reports.terminal import Page
from tradesim.text import counted
from tradesim.workspace.cards import ModelCard

_SHOWN_CHECKPOINTS = 16


def show_collection(collection: Collection, synthetic: bool, as_json: bool) -> None:
    if as_json:
        print(json_text(asdict(collection) | {"synthetic": synthetic}))
        return
    page = Page(Console())
    player = "fresh random networks" if collection.player == "random" else collection.player
    page.line(f"Played {counted(collection.passes, 'pass', 'passes')} on {collection.market} with {player}", "bold")
    dropped = f"; the oldest {collection.dropped:,} made way (--keep holds more)" if collection.dropped else ""
    page.context(
        {
            "Steps": [f"{collection.steps:,} in {collection.seconds:.1f} s"],
            "Profit": [f"median {collection.median_profit:,.2f}, best {collection.best_profit:,.2f}"],
            "Stored": [f"{collection.kept:,} of them. The store now holds {collection.stored:,}{dropped}"],
        }
    )
    if synthetic:
        page.warning("SYNTHETIC", wording.SYNTHETIC, "yellow")


def show_training(model_id: str, card: ModelCard, synthetic: bool, as_json: bool) -> None:
    times = {name: format_time(getattr(card, name)) for name in ("trained_from", "learned_to", "trained_to")}
    if as_json:
        keys = ("updates", "learning_profit", "validation_profit")
        checkpoints = [dict(zip(keys, row, strict=True)) for row in card.checkpoints]
        about = {"model": model_id, "synthetic": synthetic, **card.model_dump(mode="json"), **times}
        print(json_text(about | {"checkpoints": checkpoints}))
        return
    page = Page(Console())
    page.line(f"Saved model {model_id} for {card.market}", "bold")
    stride = -(-len(card.checkpoints) // _SHOWN_CHECKPOINTS)
    rows = [f"{'updates':>8}{'learning':>14}{'validation':>14}"]
    for index, (updates, learning, validation) in enumerate(card.checkpoints, start=1):
        if index % stride == 0 or updates == card.chosen_updates:
            chosen = "  saved" if updates == card.chosen_updates else ""
            rows.append(f"{updates:>8,}{wording.number(learning):>14}{wording.number(validation):>14}{chosen}")
    page.context(
        {
            "Net profit": ["\n".join(rows)],
            "Next": [
                "Neither column is a test: one was learned from, and the other picked the best of several. "
                f"Run backtest on bars from {times['trained_to'][:16]} on."
            ],
        }
    )
    if synthetic:
        page.warning("SYNTHETIC", wording.SYNTHETIC, "yellow")
