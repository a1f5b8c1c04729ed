"""Results side by side, and what keeps them from being comparable."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from tradesim.base.text import assignments
from tradesim.evidence.backtest import Backtest
from tradesim.evidence.lead import Lead, lead_of
from tradesim.evidence.verdict import SIGNIFICANCE, p_text, p_value_among
from tradesim.reports import wording
from tradesim.reports.document import Document, Section
from tradesim.reports.figures import run_metrics
from tradesim.reports.files import FORMAT_VERSION
from tradesim.reports.report import Report, data_frame
from tradesim.reports.result import Result
from tradesim.reports.widgets import PALETTE, Curve, curves_widget
from tradesim.reports.wording import UNDEFINED, Label, moment, number, percent

if TYPE_CHECKING:
    import pandas

LONGEST_NAME = 28
UNLIKE_SIZES = 1.5


@dataclass(frozen=True, eq=False)
class Comparison(Report):
    results: tuple[Result, ...]

    @property
    def _tests(self) -> list[Backtest]:
        return [one.backtest for one in self.results]

    @property
    def comparable(self) -> bool:
        """Tell whether all ran on the same bars at the same costs, and none is in-sample."""
        return not obstacles(self._tests)

    @cached_property
    def lead(self) -> Lead | None:
        return lead_of([one.run for one in self._tests])

    @property
    def conclusion(self) -> str:
        """Say in one sentence which did best, and whether that is real."""
        if not (lead := self.lead):
            return "None can be called the best, since they have too few bars in common."
        tests, names = self._tests, names_of(self._tests)
        ahead = f"{names[lead.best]} did best for its risk on the {lead.bars:,} common bars"
        chance = f"({p_text(lead.p_value)}, allowing for {len(tests)} compared)"
        if lead.p_value >= SIGNIFICANCE:
            return f"{ahead}, but luck could explain its lead over {names[lead.next_best]} {chance}."
        doubts = {
            "it is in-sample": tests[lead.best].in_sample,
            "it lost money too": tests[lead.best].run.net_profit < 0,
        }
        doubt = next((f", but {words}" for words, holds in doubts.items() if holds), "")
        return f"{ahead}, and luck hardly explains its lead over {names[lead.next_best]} {chance}{doubt}."

    @property
    def warnings(self) -> list[str]:
        return [label.sentence for label in comparison_labels(self._tests)]

    @property
    def table(self) -> pandas.DataFrame:
        """Return a row for each result, by id: its trader, whether it is in-sample, its verdict and all its metrics."""
        rows = [
            {"id": one.id, "trader": one.backtest.trader, "in_sample": one.in_sample, "verdict": one.verdict}
            | vars(one.metrics)
            for one in self.results
        ]
        return data_frame({name: [row[name] for row in rows] for name in rows[0]}).set_index("id")

    def to_dict(self) -> dict[str, Any]:
        about: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "comparable": self.comparable,
            "warnings": self.warnings,
        }
        lead, ids = self.lead, [heading(one) for one in self._tests]
        about["lead"] = lead and {
            "best": ids[lead.best],
            "next": ids[lead.next_best],
            "p_value": lead.p_value,
            "common_bars": lead.bars,
        }
        return about | {"conclusion": self.conclusion, "results": [one.to_dict() for one in self.results]}

    def document(self) -> Document:
        tests, names = self._tests, names_of(self._tests)
        curves = [
            Curve(name, one.run.time, 100 * (one.run.equity / one.run.deals.deposit - 1), colour)
            for one, name, colour in zip(tests, names, cycle(PALETTE), strict=False)
        ]
        tested = {
            name: [f"{heading(one)}: {wording.title_of(one)}", *wording.subject_lines(one), assignments(one.parameters)]
            for one, name in zip(tests, names, strict=True)
        }
        sections = [
            Section("Return", "Equity at each bar's close, in percent of the deposit.", curves_widget(curves)),
            Section("Figures", table=comparison_rows(tests)),
            Section("What was tested", sentences=tested),
        ]
        subject = ["All ran on the same bars at the same costs, and none is in-sample."] if self.comparable else []
        return Document(
            f"{len(tests)} results side by side",
            subject,
            [Label("VERDICT", self.conclusion, "blue"), *comparison_labels(tests)],
            (),
            sections,
            opens_with_verdict=True,
        )

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.results)} results: {'' if self.comparable else 'not '}comparable>"


def heading(backtest: Backtest) -> str:
    return backtest.id or backtest.trader


def names_of(tests: Sequence[Backtest]) -> list[str]:
    """Name each result by what sets it apart: its trader and settings, or else its bars, its costs or its model."""
    names = []
    for test in tests:
        kin = [one for one in tests if one.trader == test.trader]
        changed = {name: test.parameters.get(name) for name in wording.differing([one.parameters for one in kin])}
        twins = [one for one in kin if one.parameters == test.parameters]
        others = [_distinctions(one) for one in twins]
        apart = next(
            (
                [f"{word} {value}".strip()]
                for word, value in _distinctions(test).items()
                if any(one.get(word) != value for one in others)
            ),
            [],
        )
        names.append(" ".join(filter(None, [re.split(r"[\\/]", test.trader)[-1], assignments(changed), *apart])))
    return [name if names.count(name) == 1 else f"{name} #{place}" for place, name in enumerate(names, 1)]


def _distinctions(test: Backtest) -> dict[str, object]:
    time = test.run.time
    bars = {"on": f"{test.symbol} {test.timeframe}", "from": moment(time[0]), "to": moment(time[-1])}
    return (
        bars
        | dict(test.costs)
        | {"trained to": test.model and moment(test.model.trained_to), "": test.model and test.model.id}
    )


def obstacles(tests: Sequence[Backtest]) -> list[str]:
    """Return why these figures cannot be set against each other. Empty if they can."""
    first, found = tests[0], []
    for other in tests[1:]:
        pair = f"{heading(other)} and {heading(first)}"
        if _bars(other) != _bars(first):
            found.append(f"{pair} ran on other bars: {_bars(other)}, against {_bars(first)}.")
        elif not _same_prices(first, other):
            found.append(f"{pair} ran on the same dates, but on other prices.")
        changed = wording.differing([first.costs, other.costs])
        if changed and other.symbol == first.symbol:
            values = (
                f"{name} {json.dumps(other.costs.get(name))}, against {json.dumps(first.costs.get(name))}"
                for name in changed
            )
            found.append(f"{pair} had other costs or terms: {'; '.join(values)}.")
        elif other.cost_lines != first.cost_lines and other.symbol == first.symbol:
            lines = [line for line in other.cost_lines if line not in first.cost_lines]
            found.append(f"{pair} had other costs or terms: {'; '.join(lines or other.cost_lines)}.")
    return found + [f"{heading(one)} is in-sample, so its figures are no evidence." for one in tests if one.in_sample]


def _bars(backtest: Backtest) -> str:
    time = backtest.run.time
    return f"{len(time):,} of {backtest.symbol} {backtest.timeframe} from {moment(time[0])} to {moment(time[-1])}"


def _same_prices(first: Backtest, other: Backtest) -> bool:
    if not (first.candles and other.candles):
        return first.source == other.source
    pairs = zip(vars(first.candles).values(), vars(other.candles).values(), strict=True)
    return np.array_equal(first.run.time, other.run.time) and all(np.allclose(*two, 0, 1e-9) for two in pairs)


def _average_lots(backtest: Backtest) -> float | None:
    evidence = backtest.evidence
    return evidence.buy_and_hold_lots if evidence and evidence.turnovers else None


def comparison_labels(tests: Sequence[Backtest]) -> list[Label]:
    labels = [Label("NOT COMPARABLE", sentence, "red") for sentence in obstacles(tests)]
    sizes = [lots for lots in map(_average_lots, tests) if lots]
    if sizes and max(sizes) > UNLIKE_SIZES * min(sizes):
        sentence = f"Positions average {min(sizes):g} to {max(sizes):g} lots. Profit and drawdown grow with size."
        labels.append(Label("SIZES DIFFER", sentence, "yellow"))
    if any(one.synthetic for one in tests):
        labels.append(wording.SYNTHETIC)
    return labels


def comparison_rows(tests: Sequence[Backtest]) -> list[list[str]]:
    """Return a header, the traders, each setting that differs between tests of one trader, and the figures."""
    rows = [
        ["", *(_shortened(name) for name in names_of(tests))],
        ["Result", *map(heading, tests)],
        ["Trader", *(_shortened(one.trader) for one in tests)],
    ]
    groups = [[one.parameters for one in tests if one.trader == test.trader] for test in tests]
    for name in dict.fromkeys(name for group in groups for name in wording.differing(group)):
        rows.append([f"  {_shortened(name)}", *(_shortened(one.parameters.get(name, UNDEFINED)) for one in tests)])
    columns = [_figures(one) for one in tests]
    return rows + [[label, *(column[label] for column in columns)] for label in columns[0]]


def _shortened(value: object) -> str:
    text = str(value).replace("\n", " ")
    return text if len(text) <= LONGEST_NAME else f"...{text[3 - LONGEST_NAME :]}"


def _figures(backtest: Backtest) -> dict[str, str]:
    m, evidence, lots = run_metrics(backtest.run), backtest.evidence, _average_lots(backtest)
    return {
        "Net profit": number(m.total_net_profit, signed=True),
        "Return": percent(m.return_pct, signed=True),
        "Equity drawdown": percent(m.equity_dd_relative_pct),
        "Profit factor": number(m.profit_factor),
        "Recovery factor": number(m.recovery_factor),
        "Sharpe ratio": number(m.sharpe_ratio),
        "Win rate": percent(m.profit_trades_pct),
        "Round trips": number(m.round_trips, 0),
        "Average lots": f"{lots:,.10g}" if lots else UNDEFINED,
        "At twice the costs": number(evidence.at_double_costs.net_profit if evidence else None, signed=True),
        "Luck, alone": p_text(evidence.p_value) if evidence else UNDEFINED,
        "Luck, among trials": p_text(p_value_among(evidence, backtest.other_trials)) if evidence else UNDEFINED,
        "Verdict": (backtest.verdict or UNDEFINED).partition(":")[0].removesuffix(" of an edge"),
    }
