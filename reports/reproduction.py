"""An article's figures beside ours."""

from dataclasses import asdict

from rich.console import Console

from tradesim.reports.terminal import Page
from tradesim.reports.wording import UNDEFINED, number
from tradesim.studies.articles import FIGURES
from tradesim.studies.reproduction import Case, Reproduction
from tradesim.text import counted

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
_LABEL_WIDTH, _CELL_WIDTH = 20, 10


def case_name(case: Case) -> str:
    return f"{case.policy}, {case.costs}"


def table_rows(study: Reproduction, span: str) -> list[tuple[str, list[str]]]:
    """The article's row, then the median, lowest and highest of the seeds for each way of testing."""
    reported = study.article.figures[span]
    rows = [("The article", [number(reported.get(name), FIGURE_NAMES[name][1]) for name in FIGURES])]
    for case in (case for case in study.cases if case.span == span):
        spreads = {name: study.spread(case, name) for name in FIGURES}
        labels = (case_name(case), "  lowest seed", "  highest seed")
        for part, label in enumerate(labels if len(study.seeds) > 1 else labels[:1]):
            cells = [number(one[part], FIGURE_NAMES[name][1]) if one else UNDEFINED for name, one in spreads.items()]
            rows.append((label, cells))
    return rows


def standing(study: Reproduction) -> list[str]:
    """Where the article's out-of-sample figures fall among our seeds and among coin flippers."""
    reported = study.article.figures["out_of_sample"]
    sentences = [
        f"{case_name(case).capitalize()}: {study.seeds_reaching(case, 'return_pct')} of {len(study.seeds)} seeds "
        f"reached its return, {study.seeds_reaching(case, 'profit_factor')} its profit factor."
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


def show_reproduction(study: Reproduction, console: Console) -> None:
    page = Page(console)
    page.line(f"{study.agent}, {study.recipe} recipe, on {study.market}: {study.article.title}", "bold")
    page.line(f"The median of {counted(len(study.seeds), 'seed')}, each trained on {study.samples_seen:,} samples")
    for span, title in SPAN_NAMES.items():
        console.line()
        page.line("{}, {} to {}".format(title, *study.article.dates[span]), "bold")
        if span == "in_sample":
            page.line(CAPACITY_ONLY, "red")
        header = ("Policy, spread", [FIGURE_NAMES[name][0] for name in FIGURES])
        for label, cells in [header, *table_rows(study, span)]:
            style = "dim" if label.startswith(" ") else "bold" if label == "The article" else ""
            page.unfolded(label.ljust(_LABEL_WIDTH) + "".join(cell.rjust(_CELL_WIDTH) for cell in cells), style)
    page.context(
        {
            "The article's test": standing(study),
            "Failed": [f"{name}: {cause}" for name, cause in study.failures.items()],
            "Costs assumed": [*study.cost_lines, "Training always pays these; 'recorded' changes only a test's spread"],
            "Notes": study.notes,
        }
    )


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
