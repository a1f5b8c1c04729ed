import io
import json
from dataclasses import replace
from itertools import pairwise

import pytest
from rich.console import Console

from support.markets import FLAT, long, make_market, run_wishes
from tradesim.evidence.assess import assess
from tradesim.reports.evidence import (
    evidence_json,
    evidence_sections,
    hour_lines,
    luck_basis,
    verdict_colour,
    yardstick_rows,
)
from tradesim.reports.files import json_text
from tradesim.reports.terminal import Printer


def evidence_of(*wishes):
    """From 10:00, at a spread of 4, bars that rise 100 points and fall 20 in turn."""
    opens = [1.1 + 0.0008 * (bar // 2) + 0.001 * (bar % 2) for bar in range(len(wishes) + 1)]
    candles = [(a, max(a, b), min(a, b), b) for a, b in pairwise(opens)]
    market = make_market(candles, spread=4)
    return assess(market, range(len(wishes)), run_wishes(market, *wishes))


def shown(evidence, width=80):
    pipe = io.StringIO()
    Printer(Console(file=pipe, width=width)).sentences(evidence_sections(evidence))
    return pipe.getvalue().strip().splitlines()


@pytest.mark.parametrize("width", [80, 140])
def test_the_lines_of_a_short_test(width):
    assert shown(evidence_of(long(), FLAT), width) == [
        "Luck           p = 1.00, the larger of these two:",
        "               p = 1.00 for the timing, before costs and drift",
        "               p = 0.50 by rank: 0 of 1 random traders did as well",
        "               Their median is -0.24%, and 90% made -0.24% to -0.24%",
        "Buy and hold   +0.07% in price",
        "               +76.00 (+0.76%) on the account at 1 lot, after costs",
        "95% intervals  too few bars",
        "Other costs    +92.00 (+0.92%) at twice the costs",
        "               +90.00 (+0.90%) at the symbol's default spread",
        "               Breaks even at a spread of 100.0 points; it paid 4.0",
    ]
    assert (
        hour_lines(evidence_of(long(), FLAT).profit_by_hour)[1]
        == "08-15      .      . +96.00      .      .      .      .      ."
    )


def test_intervals_and_a_trader_that_loses_before_the_spread():
    text = "\n".join(shown(evidence_of(*[FLAT, long()] * 18)))
    assert "Return -4.32% to -4.32%, profit factor 0.00 to 0.00" in text
    assert "Loses even with no spread; it paid 4.0" in text


def test_large_sums_keep_the_hours_in_their_columns():
    assert [line.split() for line in hour_lines((-2_500_000.0,) * 24)[-2:]] == [
        ["16-23", *["-2,500"] * 8],
        ["in", "units", "of", "1,000"],
    ]


def test_no_trades_show_only_buy_and_hold():
    assert shown(evidence_of(FLAT, FLAT)) == [
        "Buy and hold  +0.07% in price",
        "              +7.60 (+0.08%) on the account at 0.1 lots, after costs",
    ]


def test_the_benchmark_is_the_prices_own_return_whatever_the_leverage():
    market = make_market([1.0, 0.98, 0.96])
    evidence = assess(market, range(3), run_wishes(market, long(2), FLAT, FLAT))
    assert evidence.buy_and_hold.return_pct == -80
    assert yardstick_rows(evidence, 0)[0] == ("Buy and hold", "-4.00% in price")
    stored_without_it = replace(evidence, price_change_pct=None)
    assert yardstick_rows(stored_without_it, 0)[0] == ("Buy and hold", "-8,000.00 at 2 lots")


def test_a_p_value_stands_beside_the_test_that_gave_it():
    evidence = evidence_of(long(), FLAT)
    ranked = replace(evidence, random_traders=replace(evidence.random_traders, count=499, as_good=70))
    assert luck_basis(replace(ranked, timing_p_value=0.01), 0) == "70 of 499 random traders did as well"
    assert luck_basis(replace(ranked, timing_p_value=0.29), 0) == "for the timing, before costs and drift"
    assert luck_basis(replace(ranked, p_value=0.29), 2) == "among 3 trials; p = 0.29 alone"
    assert "p = 0.15 by rank: 70 of 499" in "".join(shown(ranked))
    assert "could explain that lead" not in "".join(shown(ranked))
    first = replace(ranked, random_traders=replace(ranked.random_traders, as_good=0))
    assert "But costs, drift or chance could explain that lead" in "".join(shown(first))


def test_json():
    values = json.loads(json_text(evidence_json(evidence_of(long(), FLAT))))
    assert (values["p_value"], values["return_pct_interval"]) == (1, None)
    assert values["buy_and_hold"] == {"net_profit": 76, "return_pct": 0.76}
    assert values["random_traders"]["band"]["time"] == ["2024-01-09 10:00:00", "2024-01-09 11:00:00"]
    assert values["random_traders"]["band"]["median"] == [10_000, 9_976]


def test_only_an_edge_is_green():
    assert [verdict_colour(text) for text in ("Evidence of an edge: so", "No evidence of an edge")] == [
        "green",
        "yellow",
    ]
