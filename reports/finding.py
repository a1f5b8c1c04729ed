"""What an agent learned, in words."""

from collections.abc import Sequence

from tradesim.evidence.finding import Absence, Finding, Influence, RoundTrip
from tradesim.evidence.record import CONFIDENCE_PCT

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


def finding_sections(finding: Finding) -> dict[str, Sequence[str]]:
    """Return sentences under their labels."""
    shares = f"Long {finding.long_pct:.0f}%, short {finding.short_pct:.0f}%, flat {finding.flat_pct:.0f}% of the bars."
    return {
        "What it learned": [_summary(finding), *map(_influence, finding.influences)],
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


def _influence(one: Influence) -> str:
    if one.chance is None:
        return f"- {one.name}: correlation {one.correlation:+.2f} with its position"
    strength = "it has faded" if one.has_faded else f"worth a correlation of {one.correlation:.3f}"
    return f"- {one.name}: {min(one.chance, 0.99):.0%} likely to have been real in training; {strength}"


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
