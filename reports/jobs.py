"""What ``collect`` and ``train`` print when they finish."""

from dataclasses import asdict

from rich.console import Console

from tradesim.market.bars import format_time
from tradesim.market.synthetic import synthetic_symbol
from tradesim.replay.collection import Collection
from tradesim.reports import wording
from tradesim.reports.files import json_text
from tradesim.reports.terminal import Page
from tradesim.text import counted
from tradesim.workspace.cards import CHECKPOINT_BARS, ModelCard

CHECKPOINT_KEYS = ("updates", "learning_profit", "validation_profit")
_SHOWN_CHECKPOINTS = 12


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
    if as_json:
        print(json_text(model_json(model_id, card) | {"synthetic": synthetic}))
    else:
        show_model(f"Saved model {model_id}", card, Console())


def model_json(model_id: str, card: ModelCard) -> dict[str, object]:
    times = {name: format_time(getattr(card, name)) for name in ("trained_from", "learned_to", "trained_to")}
    checkpoints = [dict(zip(CHECKPOINT_KEYS, row, strict=True)) for row in card.checkpoints]
    about = {"model": model_id, "synthetic": bool(model_labels(card)), **card.model_dump(mode="json"), **times}
    return about | {"checkpoints": checkpoints}


def model_labels(card: ModelCard) -> list[wording.Label]:
    is_synthetic = card.market.rpartition("-")[0] == synthetic_symbol().name
    return [wording.Label("SYNTHETIC", wording.SYNTHETIC, "yellow")] if is_synthetic else []


def training_span(card: ModelCard) -> str:
    learned = f"Learned from {wording.moment(card.trained_from)} until {wording.moment(card.learned_to)}"
    return learned + (
        f", validated until {wording.moment(card.trained_to)}" if card.trained_to > card.learned_to else ""
    )


def profit_basis(card: ModelCard) -> str:
    """Return what a checkpoint's net profit is measured on."""
    return f"Of an average account of {card.costs['deposit']:,.0f} over about {CHECKPOINT_BARS} bars, after costs."


def no_test(card: ModelCard) -> str:
    """Return the warning that training's figures prove nothing, and what to do next."""
    why = "This is no test: these bars were learned from."
    if card.trained_to > card.learned_to:
        why = "Neither figure is a test: one was learned from, and the other picked the best of several."
    return f"{why} Run backtest on bars from {format_time(card.trained_to)[:16]} on."


def show_model(title: str, card: ModelCard, console: Console) -> None:
    page = Page(console)
    page.line(f"{title} for {card.market}", "bold")
    page.line(training_span(card))
    stride = -(-len(card.checkpoints) // _SHOWN_CHECKPOINTS)
    rows = [f"{'updates':>8}{'learning':>14}{'validation':>14}"]
    for index, (updates, learning, validation) in enumerate(card.account_profits(), start=1):
        if index % stride == 0 or updates == card.chosen_updates:
            chosen = "  saved" if updates == card.chosen_updates else ""
            rows.append(f"{updates:>8,}{wording.number(learning):>14}{wording.number(validation):>14}{chosen}")
    page.context(
        {
            "Changed": [wording.assignments(card.changed or {})],
            "Net profit": [profit_basis(card), "\n".join(rows)],
            "Next": [no_test(card)],
        }
    )
    for label in model_labels(card):
        page.warning(*label)
