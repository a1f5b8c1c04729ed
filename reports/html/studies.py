"""The pages of a walk-forward study and of an article's reproduction."""

from dataclasses import replace

from tradesim.reports import reproduction, walkforward
from tradesim.reports.html.backtest import backtest_page
from tradesim.reports.html.curves import Curve, curves_widget
from tradesim.reports.html.page import Document, Section, Tile
from tradesim.reports.wording import Label, assignments, number, percent
from tradesim.studies.articles import FIGURES
from tradesim.studies.reproduction import Case, Reproduction
from tradesim.studies.walk import WalkForward
from tradesim.text import counted

MOST_SEEDS_DRAWN = 30
_POLICY_COLOURS = {"mean": "blue", "sampled": "orange"}


def walk_forward_page(study: WalkForward) -> Document:
    """The stitched run's own page, with the folds and the seeds under its equity."""
    page, shown = backtest_page(study.backtest), study.seeds[0]
    chosen = {
        f"Fold {fold.number} chose": [assignments(test.chosen)]
        for fold, test in zip(study.folds, shown.folds, strict=True)
    }
    failed = {"Failed": [f"{name}: {cause}" for name, cause in study.failures.items()]}
    sections = [Section("Folds", table=walkforward.fold_table(study), sentences={**chosen, **failed})]
    if len(study.seeds) > 1:
        others = [
            Curve("Other seeds", one.run.time, one.run.equity, "grey", "thin")
            for one in study.seeds[1:MOST_SEEDS_DRAWN]
        ]
        curves = [*others, Curve(f"Seed {shown.seed}", shown.run.time, shown.run.equity)]
        caption = (
            "IQM is the mean of the middle half. All met the same bars, so they differ only by the luck of training."
        )
        sections.append(
            Section("Seeds", caption + _drawn(len(study.seeds)), curves_widget(curves), walkforward.seed_table(study))
        )
    summary = Label("WALK-FORWARD", walkforward.summary(study), "red" if study.failures else "blue")
    return replace(page, labels=[*page.labels, summary], sections=[page.sections[0], *sections, *page.sections[1:]])


def reproduction_page(study: Reproduction) -> Document:
    case, reported = Case("out_of_sample", "mean", "default"), study.article.figures["out_of_sample"]
    tiles = [Tile("The article, out of sample", percent(reported["return_pct"], signed=True), "one run")]
    if returns := study.spread(case, "return_pct"):
        ends = f"mean policy; {percent(returns.lowest, signed=True)} to {percent(returns.highest, signed=True)}"
        tiles.append(Tile("Our median, out of sample", percent(returns.median, signed=True), ends, returns.median))
    reaching = f"{study.seeds_reaching(case, 'return_pct')} of {len(study.seeds)}"
    tiles.append(Tile("Seeds that reached the article", reaching, "mean policy, default costs"))
    for chance in study.chance[:1]:
        share = number(100 * chance.reached["return_pct"], 1, unit="%")
        tiles.append(Tile("Coin flippers that reached it", share, f"of {chance.traders:,}, at {chance.costs} costs"))
    context = {
        "The article's test": reproduction.standing(study),
        "Costs assumed": [*study.cost_lines, "Training always pays these; 'recorded' changes only a test's spread"],
        "Notes": study.notes,
    }
    sections = [
        _span(study, "out_of_sample"),
        _span(study, "in_sample"),
        Section("Luck, costs and notes", sentences=context),
    ]
    labels = [Label("FAILED", f"{name}: {cause}", "red") for name, cause in study.failures.items()]
    subject = [
        study.article.title,
        f"Bars of {study.source}",
        f"{counted(len(study.seeds), 'seed')}, each trained on {study.samples_seen:,} samples",
    ]
    return Document(f"{study.agent}, {study.recipe} recipe, on {study.market}", subject, labels, tiles, sections)


def _span(study: Reproduction, span: str) -> Section:
    curves = [
        Curve(
            f"{policy.capitalize()} policy",
            study.times[span],
            seed.equity[Case(span, policy, "default")],
            colour,
            "thin",
        )
        for policy, colour in _POLICY_COLOURS.items()
        for seed in study.seeds[:MOST_SEEDS_DRAWN]
    ]
    caption = f"{reproduction.CAPACITY_ONLY} " if span == "in_sample" else ""
    caption += f"Each seed's equity at default costs, then the seeds' medians.{_drawn(len(study.seeds))}"
    header = ["Policy, spread", *(reproduction.FIGURE_NAMES[name][0] for name in FIGURES)]
    rows = [header, *([label, *cells] for label, cells in reproduction.table_rows(study, span))]
    title = "{}, {} to {}".format(reproduction.SPAN_NAMES[span], *study.article.dates[span])
    return Section(title, caption, curves_widget(curves), rows)


def _drawn(seeds: int) -> str:
    return f" The first {MOST_SEEDS_DRAWN} are drawn." if seeds > MOST_SEEDS_DRAWN else ""
