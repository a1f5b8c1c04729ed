"""An article's figures beside ours."""

from dataclasses import asdict, dataclass
from typing import Any

from tradesim.base.text import counted
from tradesim.evidence.studies.reproduction import FIGURES, Case, Figures, Reproduction
from tradesim.reports.document import Document, Section, Tile
from tradesim.reports.report import Report
from tradesim.reports.widgets import Curve, curves_widget
from tradesim.reports.wording import Label, number, percent

SPAN_NAMES = {"in_sample": "In sample", "out_of_sample": "Out of sample"}
FIGURE_NAMES = {
    "return_pct": ("Return %", 1),
    "profit_factor": ("PF", 2),
    "equity_dd_pct": ("Eq. DD %", 1),
    "balance_dd_pct": ("Bal. DD %", 1),
    "trades": ("Trades", 0),
    "won_pct": ("Won %", 1),
}
"""Each with the decimals to show."""
CAPACITY_ONLY = "These are the training bars: the figures show what the networks can memorise, not an edge."
MOST_SEEDS_DRAWN = 30
FIGURE_HEADINGS = [FIGURE_NAMES[name][0] for name in FIGURES]
_POLICY_COLOURS = {"mean": "blue", "sampled": "orange"}


def figure_cells(figures: Figures) -> list[str]:
    """Return a table's cells for one run."""
    return [number(figures.get(name), FIGURE_NAMES[name][1]) for name in FIGURES]


def seeds_drawn(seeds: int) -> str:
    """Return what a chart's legend calls the seeds that it draws."""
    return f"the first {MOST_SEEDS_DRAWN} seeds" if seeds > MOST_SEEDS_DRAWN else "each seed"


def reproduction_document(study: Reproduction) -> Document:
    """Describe the report of an article's test."""
    context = {
        "The article's test": _standing(study),
        "Costs assumed": [*study.cost_lines, "Training always pays these; 'recorded' changes only a test's spread"],
        "Notes": study.notes,
    }
    return Document(
        f"{study.agent}, {study.recipe} recipe, on {study.market}",
        [
            study.article.title,
            f"Bars of {study.source}",
            f"{counted(len(study.seeds), 'seed')}, each trained on {study.samples_seen:,} samples",
        ],
        [_conclusion(study), *(Label("FAILED", f"{name}: {cause}", "red") for name, cause in study.failures.items())],
        _tiles(study),
        [_span(study, "out_of_sample"), _span(study, "in_sample"), Section("Luck, costs and notes", sentences=context)],
        opens_with_verdict=True,
    )


def _conclusion(study: Reproduction) -> Label:
    """Say whether most seeds reach the article's out-of-sample return, and how often chance does."""
    case, reported = Case("out_of_sample", "mean", "default"), study.article.figures["out_of_sample"]["return_pct"]
    reaching, returns = study.seeds_reaching(case, "return_pct"), study.spread(case, "return_pct")
    is_reached = 2 * reaching > len(study.seeds)
    sentence = (
        f"The article's result {'was' if is_reached else 'was not'} reproduced: {reaching} of "
        f"{counted(len(study.seeds), 'seed')} reached its {percent(reported, signed=True)} out of sample at the "
        f"default costs, and the median made {percent(returns.median if returns else None, signed=True)}."
    )
    for chance in study.chance[:1]:
        sentence += f" {chance.reached['return_pct']:.0%} of coin flippers reached it."
    return Label("VERDICT", sentence, "blue" if is_reached else "yellow")


def _tiles(study: Reproduction) -> list[Tile]:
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
    return tiles


def _span(study: Reproduction, span: str) -> Section:
    curves = [
        Curve(
            f"Equity of {seeds_drawn(len(study.seeds))}: {policy} policy, default costs",
            study.times[span],
            seed.equity[Case(span, policy, "default")],
            colour,
            "thin",
        )
        for policy, colour in _POLICY_COLOURS.items()
        for seed in study.seeds[:MOST_SEEDS_DRAWN]
    ]
    captions = [CAPACITY_ONLY] if span == "in_sample" else []
    if len(study.seeds) > 1:
        captions.append("Each figure's median over the seeds, then the seeds with the lowest and the highest return.")
    rows = [["Policy, spread", *FIGURE_HEADINGS], ["The article", *figure_cells(study.article.figures[span])]]
    rows += [row for case in study.cases if case.span == span for row in _case_rows(study, case)]
    title = "{}, {} to {}".format(SPAN_NAMES[span], *study.article.dates[span])
    return Section(title, " ".join(captions), curves_widget(curves), rows)


def _case_rows(study: Reproduction, case: Case) -> list[list[str]]:
    medians = {name: spread.median for name in FIGURES if (spread := study.spread(case, name))}
    rows = [[f"{case.policy}, {case.costs}", *figure_cells(medians)]]
    ranked = sorted(study.seeds, key=lambda seed: seed.figures[case]["return_pct"] or 0)
    if len(ranked) > 1:
        for label, seed in (("lowest", ranked[0]), ("highest", ranked[-1])):
            rows.append([f"  {label}: seed {seed.seed}", *figure_cells(seed.figures[case])])
    return rows


def _standing(study: Reproduction) -> list[str]:
    """Say where the article's out-of-sample figures fall among our seeds and among coin flippers."""
    reported = study.article.figures["out_of_sample"]
    sentences = [
        f"{case.policy.capitalize()}, {case.costs}: {study.seeds_reaching(case, 'return_pct')} of {len(study.seeds)} "
        f"seeds reached its return, {study.seeds_reaching(case, 'profit_factor')} its profit factor."
        for case in study.cases
        if case.span == "out_of_sample"
    ]
    for chance in study.chance:
        sentences.append(
            f"Of {chance.traders:,} coin flippers with {reported['trades']:g} trades of {chance.lots:.2f} lots at "
            f"{chance.costs} costs, {chance.reached['return_pct']:.1%} reached its return and "
            f"{chance.reached['profit_factor']:.1%} its profit factor; their returns have a standard deviation of "
            f"{chance.return_deviation_pct:.0f}%."
        )
    return sentences


def reproduction_json(study: Reproduction) -> dict[str, object]:
    def summary(case: Case) -> dict[str, object]:
        spreads = {name: study.spread(case, name) for name in FIGURES}
        reported = study.article.figures[case.span]
        return {
            **case._asdict(),
            "figures": {name: spread and spread._asdict() for name, spread in spreads.items()},
            "seeds_reaching_article": {
                name: study.seeds_reaching(case, name) for name in ("return_pct", "profit_factor") if name in reported
            },
            "by_seed": [{"seed": seed.seed, **seed.figures[case]} for seed in study.seeds],
        }

    return {
        "agent": study.agent,
        "recipe": study.recipe,
        "market": study.market,
        "source": study.source,
        "samples_seen": study.samples_seen,
        "article": asdict(study.article),
        "seeds": [{"seed": seed.seed, "seconds": seed.seconds} for seed in study.seeds],
        "cases": [summary(case) for case in study.cases],
        "coin_flippers": [asdict(chance) for chance in study.chance],
        "failures": dict(study.failures),
        "notes": [f"In sample: {CAPACITY_ONLY}", *study.notes],
    }


@dataclass(frozen=True, eq=False)
class ReproductionReport(Report):
    """An article's figures beside those of our seeds."""

    study: Reproduction

    def to_dict(self) -> dict[str, Any]:
        return reproduction_json(self.study)

    def document(self) -> Document:
        return reproduction_document(self.study)

    def __repr__(self) -> str:
        return f"<ReproductionReport: {self.study.agent}, {counted(len(self.study.seeds), 'seed')}>"
