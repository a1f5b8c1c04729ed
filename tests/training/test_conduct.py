"""What a report says of an agent's behaviour, and of what it learned."""

from dataclasses import replace

import numpy as np
import pytest
from exams import Exam
from faint import Rule

import tradesim
from support.learning import planted_market
from tradesim.account.actions import ActionRules
from tradesim.account.lineup import Lineup
from tradesim.data.bars import format_time
from tradesim.engines.batch import run_policy
from tradesim.jobs.traders.conduct import conduct_notes
from tradesim.jobs.traders.findings import finding
from tradesim.market.terms import Terms
from tradesim.reports.finding import brief_finding
from tradesim.training.interface import Tested as Played
from tradesim.training.interface import fit_interface
from tradesim.training.settings import TrainingSettings

SPAN = range(100, 700)
LONG, SHORT = (0.7, 0.5, 0.5, 0, 0.5, 0.5), (0, 0.5, 0.5, 0.7, 0.5, 0.5)


def played(market, rules, actions):
    actions = np.array(actions, np.float32)
    return Played(run_policy(Lineup(market, SPAN), rules, lambda step, _: actions[step][None]), actions, actions, None)


def notes_for(*cycle, **rules):
    market, rules = planted_market(), ActionRules(**{"max_lots": 0.1, "max_stop_distance": 0.1} | rules)
    return " ".join(
        conduct_notes(Lineup(market, SPAN), played(market, rules, cycle * (len(SPAN) // len(cycle))), rules)
    )


def test_an_ordinary_agent_needs_no_note():
    assert notes_for(LONG, SHORT) == ""


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        (lambda: notes_for(SHORT), "held short on 100% of the bars"),
        (lambda: notes_for((1, 0.5, 0.5, 0, 0, 0), (0, 0, 0, 1, 0.5, 0.5)), "bound, the largest position"),
        (lambda: notes_for((0.7, 0.5, 1, 0, 0, 0), (0, 0, 0, 0.7, 0.5, 1)), "bound, the widest stop"),
        (lambda: notes_for((0.7, 0.02, 0.5, 0, 0, 0), (0, 0, 0, 0.7, 0.02, 0.5)), "bound, the tightest target"),
        (lambda: notes_for(LONG, SHORT, max_drawdown_pct=1), "passed its drawdown limit of 1%"),
    ],
)
def test_the_note_says_what_the_agent_did(notes, expected):
    assert expected in notes()


def test_a_ruined_agent_is_told_so_and_not_said_to_have_held_what_it_only_wanted():
    notes = max((notes_for(side, max_lots=12) for side in (LONG, SHORT)), key=lambda text: "ruined" in text)
    assert "Leverage ruined it" in notes
    assert "held" not in notes


def finding_for(actions, **settings):
    market = planted_market()
    interface = fit_interface(market, SPAN, TrainingSettings(**settings))
    return finding(interface, Lineup(market, SPAN), played(market, interface.rules, actions), training_bars=10_000)


def test_a_policy_without_a_forecast_is_known_by_its_positions():
    bars = planted_market().bars
    rose = (bars.close > bars.open)[SPAN.start - 3 : SPAN.stop - 3]
    found = finding_for(np.where(rose[:, None], LONG, SHORT), max_lots=0.1, max_stop_points=10_000)
    assert found.influences[0].name == "close-open, 3 bars back"
    assert (found.long_pct, found.absence) == (pytest.approx(100 * rose.mean()), None)
    assert found.round_trip.cost_points == pytest.approx(10, rel=0.01)
    assert found.smallest_correlation == pytest.approx(0.04)


@pytest.mark.parametrize(
    ("action", "settings", "absence"),
    [
        ((0.55, 0.5, 0.5, 0.5, 0.5, 0.5), {}, "no wish"),
        (LONG, {"side": "short"}, "side"),
        (LONG, {"risk": 0.1}, "smallest lot"),
        (LONG, {"max_lots": 100}, "refused"),
    ],
)
def test_it_says_why_the_agent_stayed_out(action, settings, absence):
    assert finding_for([action] * len(SPAN), **settings).absence == absence


def linear_test(rule, monkeypatch, **terms):
    monkeypatch.delenv("TRADESIM_TEST_DATA", raising=False)
    exam = Exam.faint(rule, 5, 20_000, 4_000)
    market = replace(exam.market, terms=Terms(**terms)) if terms else exam.market
    start = format_time(market.bars.time[exam.test.start])
    return tradesim.backtest(market, agent="linear", start=start, engine="batch")


def test_a_found_edge_is_named_with_its_correlation_and_its_gain_beside_its_cost(monkeypatch):
    result = linear_test(Rule(0.1, lambda past: -past.fading_sum(16)), monkeypatch)
    found = result.backtest.finding
    assert brief_finding(found)[0].startswith("Its forecast rests most on going against")
    assert 0 < found.correlation.low < 0.1 < found.correlation.high
    assert found.round_trip.expected_points > found.round_trip.cost_points == pytest.approx(10, rel=0.01)
    assert result.to_dict()["finding"]["long_pct"] == found.long_pct
    assert tradesim.load_result(result.id).backtest.finding == found


@pytest.mark.parametrize(
    ("rule", "terms", "absence"),
    [
        ("no edge", {}, "no signal"),
        (Rule(0.1, lambda past: past.fading_sum(2)), {"slippage": 300}, "below costs"),
        (Rule(0.2, lambda past: -past.fading_sum(8), lambda bar: bar < 8_000), {}, "faded"),
    ],
)
def test_no_signal_is_told_from_one_that_faded_or_cannot_pay(rule, terms, absence, monkeypatch):
    assert linear_test(rule, monkeypatch, **terms).backtest.finding.absence == absence
