"""A walk-forward study: its folds and its seeds, then the ordinary report of its stitched run."""

from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean

from rich.console import Console

from tradesim.evidence.record import CONFIDENCE_PCT
from tradesim.evidence.verdict import SIGNIFICANCE, p_text
from tradesim.market.bars import format_date, format_time
from tradesim.reports.files import json_object, report_json
from tradesim.reports.reproduction import FIGURE_NAMES
from tradesim.reports.terminal import Page, show_backtest
from tradesim.reports.wording import UNDEFINED, number, percent
from tradesim.studies.articles import FIGURES
from tradesim.studies.ranges import spelled
from tradesim.studies.statistics import FEWEST_SEEDS_FOR_AN_INTERVAL
from tradesim.studies.walk import WalkForward
from tradesim.text import counted

Table = list[list[str]]
"""The headings, then the rows."""


def fold_table(study: WalkForward) -> Table:
    """The shown seed's folds, and beside them the mean profit of all seeds."""
    several = len(study.seeds) > 1
    rows = [["Fold", "Train from", "Test from", "Last day", "Net profit", "PF", "Trades", *["Seeds' mean"] * several]]
    for index, (fold, test) in enumerate(zip(study.folds, study.seeds[0].folds, strict=True)):
        figures = test.figures or {}
        mean = fmean(seed.folds[index].net_profit for seed in study.seeds)
        rows.append(
            [
                str(fold.number),
                UNDEFINED if fold.trained_from is None else format_date(fold.trained_from),
                format_date(fold.tested_from),
                format_date(fold.tested_to - 1),
                "sat out" if test.sat_out else number(test.net_profit, signed=True),
                number(figures.get("profit_factor")),
                number(figures.get("trades"), 0),
                *[number(mean, signed=True)] * several,
            ]
        )
    return rows


def seed_table(study: WalkForward) -> Table:
    def cells(values: Sequence[float | None]) -> list[str]:
        return [number(value, FIGURE_NAMES[name][1]) for name, value in zip(FIGURES, values, strict=True)]

    rows = [["Seed", *(FIGURE_NAMES[name][0] for name in FIGURES), "p"]]
    for seed in study.seeds:
        p_value = p_text(seed.p_value).removeprefix("p ").removeprefix("= ")
        rows.append([str(seed.seed), *cells([seed.figures[name] for name in FIGURES]), p_value])
    labels = ["IQM", f"{CONFIDENCE_PCT}% from", f"{CONFIDENCE_PCT}% to"]
    middles = study.over_seeds.values()
    for part, label in enumerate(labels if len(study.seeds) >= FEWEST_SEEDS_FOR_AN_INTERVAL else labels[:1]):
        rows.append([label, *cells([middle[part] if middle else None for middle in middles]), ""])
    return rows


def summary(study: WalkForward) -> str:
    """What the report's curve is, and how the other seeds did."""
    kind = "" if study.folds[0].trained_from is None else "anchored " if study.anchored else "rolling "
    text = f"{counted(len(study.folds), f'{kind}fold')}, joined into one account."
    if kind:
        text += f" Each was trained on bars that end {counted(study.gap_bars, 'bar')} before its test."
    middle = study.over_seeds["return_pct"]
    if len(study.seeds) > 1 and middle:
        returns = [seed.figures["return_pct"] or 0 for seed in study.seeds]
        text += (
            f" The report is of seed {study.seeds[0].seed}, because it is the first, whatever its result. The "
            f"{len(returns)} seeds returned {percent(min(returns), signed=True)} to "
            f"{percent(max(returns), signed=True)}, with an interquartile mean of {percent(middle.mean, signed=True)} "
            f"and {p_text(study.p_value_over_seeds)} together."
        )
        if study.seeds[0].p_value < SIGNIFICANCE <= study.p_value_over_seeds:
            text += " So the other seeds do not confirm the first one's luck test."
    return text + f" {counted(len(study.failures), 'job')} failed." * bool(study.failures)


def show_walk_forward(study: WalkForward, console: Console) -> None:
    page = Page(console)
    page.table(fold_table(study))
    tests = enumerate(study.seeds[0].folds, 1)
    sections: dict[str, Sequence[str]] = {
        f"Fold {fold} chose": [spelled(test.chosen)] for fold, test in tests if test.chosen
    }
    sections["Failed"] = [f"{name}: {cause}" for name, cause in study.failures.items()]
    if len(study.seeds) > 1:
        page.table(seed_table(study))
        sections["IQM"] = [
            "The mean of the middle half of the seeds. Its interval shows the luck of training only, since every "
            "seed met the same bars, and it is too narrow with fewer than 5 seeds."
        ]
    if any(sections.values()):
        page.context(sections)
    page.warning("WALK-FORWARD", summary(study), "red" if study.failures else "cyan")
    show_backtest(study.backtest, console)  # Last, so that its verdict stays in view.


def walk_forward_json(study: WalkForward) -> dict[str, object]:
    """A backtest's keys, for the first seed, then the study's own."""
    folds = [
        {name: value if name == "number" or value is None else format_time(value) for name, value in dates.items()}
        for dates in map(asdict, study.folds)
    ]
    seeds = [
        {"seed": seed.seed, **seed.figures, "p_value": seed.p_value, "folds": list(map(asdict, seed.folds))}
        for seed in study.seeds
    ]
    return report_json(study.backtest) | json_object(
        {
            "walk_forward": {
                "anchored": study.anchored,
                "gap_bars": study.gap_bars,
                "combinations": study.combinations,
            },
            "folds": [fold | asdict(test) for fold, test in zip(folds, study.seeds[0].folds, strict=True)],
            "seeds": seeds,
            "over_seeds": {
                "interquartile_mean": {name: middle and middle._asdict() for name, middle in study.over_seeds.items()},
                "p_value": study.p_value_over_seeds,
            },
            "failures": study.failures,
        }
    )
