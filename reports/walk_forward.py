"""A walk-forward study: its folds and its seeds, then the ordinary report of its stitched run."""

from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Any

from tradesim.base.text import assignments, counted
from tradesim.data.bars import format_date, format_time
from tradesim.evidence.record import CONFIDENCE_PCT
from tradesim.evidence.studies.statistics import FEWEST_SEEDS_FOR_AN_INTERVAL
from tradesim.evidence.studies.walk_forward import WalkForward
from tradesim.evidence.verdict import SIGNIFICANCE, p_text
from tradesim.reports.backtest import backtest_document
from tradesim.reports.document import Document, Section
from tradesim.reports.files import json_object, report_json
from tradesim.reports.reproduction import FIGURE_HEADINGS, MOST_SEEDS_DRAWN, figure_cells, seeds_drawn
from tradesim.reports.result import Result
from tradesim.reports.widgets import Curve, curves_widget
from tradesim.reports.wording import UNDEFINED, Label, number, percent

_IQM = (
    "IQM is the mean of the middle half of the seeds. Its interval shows the luck of training only, since every seed "
    "met the same bars, and it is too narrow with fewer than 5 seeds."
)


@dataclass(frozen=True, eq=False, repr=False)
class WalkForwardResult(Result):
    """The stitched run as an ordinary result, with the folds and the seeds in its reports."""

    study: WalkForward

    def to_dict(self) -> dict[str, Any]:
        return walk_forward_json(self.study)

    def document(self) -> Document:
        marks = [(fold.tested_from, f"Fold {fold.number}") for fold in self.study.folds]
        whole, own = backtest_document(self.backtest, marks), _sections(self.study)
        equity, *others = whole.sections
        label = Label("WALK-FORWARD", summary(self.study), "red" if self.study.failures else "blue")
        return replace(whole, labels=[*whole.labels, label], sections=[equity, *own, *others])


def _sections(study: WalkForward) -> list[Section]:
    """Describe what a walk-forward adds to the report of its stitched run."""
    tests = enumerate(study.seeds[0].folds, 1)
    sentences = {f"Fold {fold} chose": [assignments(test.chosen)] for fold, test in tests if test.chosen}
    sentences["Failed"] = [f"{name}: {cause}" for name, cause in study.failures.items()]
    sections = [Section("Folds", table=_fold_table(study), sentences=sentences, main_column=4)]
    if len(study.seeds) > 1:
        shown, *others = (seed.run for seed in study.seeds[:MOST_SEEDS_DRAWN])
        name = f"Equity of {seeds_drawn(len(study.seeds))}"
        curves = [Curve(name, run.time, run.equity, "grey", "thin") for run in others]
        curves.append(Curve(f"Seed {study.seeds[0].seed}", shown.time, shown.equity))
        sections.append(Section("Seeds", _IQM, curves_widget(curves), _seed_table(study)))
    return sections


def _fold_table(study: WalkForward) -> list[list[str]]:
    """Return the shown seed's folds, and beside them the mean profit of all seeds."""
    rows = [["Fold", "Train from", "Test from", "Last day", "Net profit", "PF", "Trades", "Seeds' mean"]]
    for index, (fold, test) in enumerate(zip(study.folds, study.seeds[0].folds, strict=True)):
        figures = test.figures or {}
        rows.append(
            [
                str(fold.number),
                UNDEFINED if fold.trained_from is None else format_date(fold.trained_from),
                format_date(fold.tested_from),
                format_date(fold.tested_to - 1),
                "sat out" if test.sat_out else number(test.net_profit, signed=True),
                number(figures.get("profit_factor")),
                number(figures.get("trades"), 0),
                number(fmean(seed.folds[index].net_profit for seed in study.seeds), signed=True),
            ]
        )
    return rows if len(study.seeds) > 1 else [row[:-1] for row in rows]


def _seed_table(study: WalkForward) -> list[list[str]]:
    rows = [["Seed", *FIGURE_HEADINGS, "p"]]
    for seed in study.seeds:
        p_value = p_text(seed.p_value).removeprefix("p ").removeprefix("= ")
        rows.append([str(seed.seed), *figure_cells(seed.figures), p_value])
    labels = ["IQM", f"{CONFIDENCE_PCT}% from", f"{CONFIDENCE_PCT}% to"]
    for part, label in enumerate(labels if len(study.seeds) >= FEWEST_SEEDS_FOR_AN_INTERVAL else labels[:1]):
        rows.append([label, *figure_cells({name: one[part] for name, one in study.over_seeds.items() if one}), ""])
    return rows


def summary(study: WalkForward) -> str:
    """Say what the report's curve is, and how the other seeds did."""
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
    if study.failures:
        text += f" {counted(len(study.failures), 'job')} failed."
    return text


def walk_forward_json(study: WalkForward) -> dict[str, object]:
    """Return a backtest's keys, for the first seed, then the study's own."""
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
