"""What an agent learned, in words."""

from collections.abc import Sequence

import numpy as np

from tradesim.account.run import Run
from tradesim.evidence.finding import Absence, Finding, Influence, RoundTrip, Series
from tradesim.evidence.record import CONFIDENCE_PCT
from tradesim.reports.document import Cell, Section
from tradesim.reports.widgets import Curve, curves_widget
from tradesim.reports.wording import UNDEFINED, number

_ABSENCES: dict[Absence, str] = {
    "no signal": "there was no signal: no input foretold the training bars' moves better than chance",
    "faded": "the signal that it found had died out before the training bars ended",
    "below costs": "it found a signal, but one too small to pay the costs",
    "side": "it wanted only the side that --side bars",
    "smallest lot": "the positions that it wanted were under the smallest lot. A larger --deposit would allow them",
    "refused": "its orders were refused",
    "halted": "it passed its drawdown limit early on",
    "no wish": "it hardly ever wanted a position. It has no forecast, so a faint signal cannot be told from none",
}


def agent_sections(finding: Finding, run: Run) -> list[Section]:
    """Describe what an agent learned and did: in words, then in charts."""
    rows: list[list[str | Cell]] = [
        [one.name, Cell(f"{one.correlation:+.3f}", min(10 * one.correlation, 1)), _standing(one)]
        for one in finding.influences
    ]
    sections = [
        Section(
            "What the agent found",
            sentences=finding_sections(finding) | {"Beside linear": [linear_sentence(finding, run)]},
        )
    ]
    if rows:
        caption = (
            f"Each input's correlation with {'the next move, in training' if finding.has_forecast else 'its position'}."
        )
        sections.append(Section("What it reacts to", caption, table=[["Input", "Correlation", "Real?"], *rows]))
    held = (
        "The lots of all symbols, long or short."
        if run.by_symbol
        else "In lots at each bar's close, negative when short."
    )
    sections.append(Section("Position", held, curves_widget([Curve("Lots", run.time, run.lots, "teal", "area", 8)])))
    if finding.forecast_size and finding.round_trip_cost:
        caption = "In basis points of the price. A forecast under the cost pays only if it lasts for several bars."
        curves = [
            _curve("Forecast for a bar", finding.forecast_size, "blue"),
            _curve("Cost of a round trip", finding.round_trip_cost, "red"),
        ]
        sections.append(
            Section("Forecast against cost", caption, curves_widget(curves), is_half=bool(finding.learning_profit))
        )
    if finding.learning_profit:
        curve = _curve("Net profit", finding.learning_profit, "blue")._replace(style="dots")
        caption = "Of an average account on the training bars. This is no test."
        sections.append(
            Section(
                "Learning curve",
                caption,
                curves_widget([curve], x_title="Updates"),
                is_half=bool(finding.forecast_size),
            )
        )
    return sections


def linear_curves(finding: Finding | None) -> list[Curve]:
    return (
        [_curve("linear, on the same forecast", finding.linear_equity, "violet")]
        if finding and finding.linear_equity
        else []
    )


def linear_sentence(finding: Finding, run: Run) -> str:
    if not finding.linear_equity:
        return ""
    profit = number(finding.linear_equity.values[-1] - run.deals.deposit, signed=True)
    return f"It made {number(run.net_profit, signed=True)}, and linear made {profit} from the same forecast."


def _curve(name: str, series: Series, colour: str) -> Curve:
    return Curve(name, np.array(series.at), np.array(series.values), colour, decimals=3)


def _standing(one: Influence) -> str:
    return "faded" if one.has_faded else UNDEFINED if one.chance is None else f"{min(one.chance, 0.99):.0%} likely"


def finding_sections(finding: Finding) -> dict[str, Sequence[str]]:
    """Return sentences under their labels."""
    shares = f"Long {finding.long_pct:.0f}%, short {finding.short_pct:.0f}%, flat {finding.flat_pct:.0f}% of the bars."
    return {
        "What it learned": [_summary(finding)],
        "On these bars": [_correlation(finding), _round_trip(finding.round_trip), shares],
        "What could show": [
            f"{finding.training_bars:,} training bars can show an edge with a correlation of about "
            f"{finding.smallest_correlation:.3f} or more: a yearly Sharpe ratio of {finding.smallest_sharpe:.1f} "
            "before costs. A fainter one cannot be told from chance."
        ],
    }


def brief_finding(finding: Finding) -> list[str]:
    """Return the finding without its list of inputs. What could have shown matters only if it stayed out."""
    learned, tested, smallest = finding_sections(finding).values()
    return [learned[0], *tested, *(smallest if finding.absence else ())]


def _summary(finding: Finding) -> str:
    """Return the finding in one sentence."""
    if finding.absence:
        how = "stayed out" if finding.flat_pct == 100 else "mostly stayed out"
        return f"It {how}, because {_ABSENCES[finding.absence]}."
    live = [one for one in finding.influences if not one.has_faded]
    if not finding.has_forecast:
        return f"Its position moves most with {live[0].name}." if live else "Its position follows no single input."
    return (
        f"Its forecast rests most on {live[0].name}." if live else "Its forecast rests on hints, none of them likely."
    )


def _correlation(finding: Finding) -> str:
    if not (found := finding.correlation):
        return ""
    reading = "held up" if found.low > 0 else "pointed the wrong way" if found.high < 0 else "may be chance"
    return (
        f"The {'forecast' if finding.has_forecast else 'position that it wanted'} had a correlation of "
        f"{found.value:+.3f} with the next move at usual spreads "
        f"({CONFIDENCE_PCT}% interval {found.low:+.3f} to {found.high:+.3f}): "
        f"it {reading}."
    )


def _round_trip(trip: RoundTrip | None) -> str:
    if not trip:
        return ""
    expected = "" if trip.expected_points is None else f"was expected to gain {trip.expected_points:,.1f} {trip.unit}, "
    subject = "A round trip" if trip.was_traded else "Had it followed the forecast's sign, a round trip"
    gained = f"gained {trip.gained_points:,.1f} {trip.unit} before costs"
    return f"{subject} {expected}{gained}, and cost {trip.cost_points:,.1f}."
