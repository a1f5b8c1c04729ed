"""A test's evidence as JSON, and as labelled lines for the terminal."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial

from tradesim.data.bars import format_time
from tradesim.evidence.record import CONFIDENCE_PCT, Evidence, Interval, Profit, RandomTraders
from tradesim.evidence.verdict import EDGE, SIGNIFICANCE, p_text, p_value_among
from tradesim.reports.wording import Label, Rows, gain, number, percent

HOURS_A_LINE = 8
_LARGEST_CELL = 9_999.5
"""Six characters with the sign and the comma, so that a line of hours fits 80 columns."""

_signed_percent = partial(percent, signed=True)


def evidence_json(evidence: Evidence) -> dict[str, object]:
    """Return the record's own fields, with the band's times as text."""
    values = asdict(evidence)
    if traders := evidence.random_traders:
        values["random_traders"]["band"]["time"] = [format_time(time) for time in traders.band.time]
    return values | {"confidence_pct": CONFIDENCE_PCT}


def verdict_colour(verdict: str) -> str:
    return "green" if verdict.startswith(EDGE) else "yellow"


def verdict_labels(verdict: str | None) -> list[Label]:
    return [Label("VERDICT", verdict, verdict_colour(verdict))] if verdict else []


def yardstick_rows(evidence: Evidence, other_trials: int) -> Rows:
    """Return what to set the net profit against: buy-and-hold, and luck among all the trials."""
    luck = p_text(p_value_among(evidence, other_trials))
    held = held_profit(evidence)
    if evidence.price_change_pct is not None:
        held = f"{_signed_percent(evidence.price_change_pct)} in price"
    return [
        ("Buy and hold", held),
        ("Luck, all trials" if other_trials else "Luck test", luck),
    ]


def evidence_sections(evidence: Evidence) -> dict[str, Sequence[str]]:
    """Return lines under their labels. With no trades, only buy-and-hold."""
    if not evidence.turnovers:
        return {"Buy and hold": _buy_and_hold(evidence)}
    return {
        "Luck": _luck(evidence),
        "Buy and hold": _buy_and_hold(evidence),
        f"{CONFIDENCE_PCT}% intervals": _intervals(evidence),
        "Other costs": _other_costs(evidence),
    }


def _outcome(outcome: Profit) -> str:
    return gain(outcome.net_profit, outcome.return_pct)


def held_profit(evidence: Evidence) -> str:
    """Return what buy-and-hold made at the trader's size: ``+76.00 at 1 lot``."""
    return f"{number(evidence.buy_and_hold.net_profit, signed=True)} at {_lots(evidence)}"


def _lots(evidence: Evidence) -> str:
    lots = evidence.buy_and_hold_lots
    return f"{lots:,.10g} {'lot' if lots == 1 else 'lots'}"


def _buy_and_hold(evidence: Evidence) -> list[str]:
    """Return the price's own return first, since that of a position also shows the trader's leverage."""
    lines = [f"{_outcome(evidence.buy_and_hold)} on the account at {_lots(evidence)}, after costs"]
    if evidence.price_change_pct is not None:
        lines.insert(0, f"{_signed_percent(evidence.price_change_pct)} in price")
    return lines


def _luck(evidence: Evidence) -> list[str]:
    traders = evidence.random_traders
    if traders is None:
        return [p_text(evidence.p_value)]
    low, median, high = (_signed_percent(traders.return_pct_percentiles[rank]) for rank in (5, 50, 95))
    lines = [
        f"{p_text(evidence.p_value)}, the larger of these two:",
        f"{p_text(evidence.timing_p_value)} for the timing, before costs and drift",
        f"{p_text(traders.p_value)} by rank: {_rank(traders)}",
        f"Their median is {median}, and 90% made {low} to {high}",
    ]
    if traders.p_value < SIGNIFICANCE <= evidence.timing_p_value:
        lines.append("But costs, drift or chance could explain that lead")
    return lines


def luck_basis(evidence: Evidence, other_trials: int) -> str:
    """Return what the p-value among all the trials rests on, in a few words."""
    traders = evidence.random_traders
    if other_trials:
        return f"among {other_trials + 1:,} trials; {p_text(evidence.p_value)} alone"
    if traders is None:
        return ""
    return _rank(traders) if traders.p_value >= evidence.timing_p_value else "for the timing, before costs and drift"


def _rank(traders: RandomTraders) -> str:
    return f"{traders.as_good} of {traders.count} random traders did as well"


def _intervals(evidence: Evidence) -> list[str]:
    if evidence.return_pct_interval is None:
        return ["too few bars"]

    def between(interval: Interval | None, text: Callable[[float], str]) -> str:
        if interval is None:
            return "undefined"
        return text(interval.low) + (" or more" if interval.high is None else f" to {text(interval.high)}")

    return [
        f"Return {between(evidence.return_pct_interval, _signed_percent)}, "
        f"profit factor {between(evidence.profit_factor_interval, number)}",
        f"Equity drawdown {between(evidence.equity_drawdown_interval, number)}",
    ]


def _other_costs(evidence: Evidence) -> list[str]:
    lines = [f"{_outcome(evidence.at_double_costs)} at twice the costs"]
    if evidence.at_default_spread:
        lines.append(f"{_outcome(evidence.at_default_spread)} at the symbol's default spread")
    if (points := evidence.break_even_spread_points) is not None:
        limit = f"Breaks even at a spread of {number(points, 1)} points" if points >= 0 else "Loses even with no spread"
        lines.append(f"{limit}; it paid {number(evidence.paid_spread_points, 1)}")
    return lines


def hour_lines(money: Sequence[float]) -> list[str]:
    """Return the profit by hour, eight hours to a line."""
    largest, unit = max(map(abs, money)), 1
    while largest / unit >= _LARGEST_CELL:
        unit *= 1_000
    decimals = 2 if largest / unit < 99.99 else 0
    cells = [(number(each / unit, decimals, signed=True) if each else ".").rjust(7) for each in money]
    lines = [
        f"{hour:02}-{hour + HOURS_A_LINE - 1:02}{''.join(cells[hour : hour + HOURS_A_LINE])}"
        for hour in range(0, len(cells), HOURS_A_LINE)
    ]
    return lines if unit == 1 else [*lines, f"in units of {unit:,}"]
