from types import SimpleNamespace

import numpy as np
import pytest

from support.learning import planted_market
from tradesim.account.actions import ActionRules
from tradesim.engines.batch import run_policy
from tradesim.training.conduct import conduct_notes

SPAN = range(100, 200)


def notes_for(*cycle, max_lots=1.0, validation_profit=50.0):
    rules, actions = ActionRules(max_lots, 0.01, dead_zone=0.2), np.array(cycle * (100 // len(cycle)), np.float32)
    run = run_policy(planted_market(), SPAN, rules, lambda step, _: actions[step][None])
    card = SimpleNamespace(checkpoints=[(10, 0.0, validation_profit)], chosen_updates=10)
    return " ".join(conduct_notes(run, actions, SimpleNamespace(card=card, policy=SimpleNamespace(rules=rules))))


LONG, SHORT = (0.7, 0.5, 0.5, 0, 0.5, 0.5), (0, 0.5, 0.5, 0.7, 0.5, 0.5)


def test_an_ordinary_agent_needs_no_note():
    assert notes_for(LONG, SHORT) == ""


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        (lambda: notes_for((0.6, 0.5, 0.5, 0.5, 0.5, 0.5)), "never traded: it never wanted more than 10%"),
        (lambda: notes_for(LONG, max_lots=100), "never traded: every order was refused (not enough margin)"),
        (lambda: notes_for((1, 0, 0, 0, 0, 0)), "never traded: it asked only for"),
        (lambda: notes_for(SHORT), "held short on 100% of the bars"),
        (lambda: notes_for((1, 0.5, 0.5, 0, 0, 0), (0, 0, 0, 1, 0.5, 0.5)), "bound, the largest position"),
        (lambda: notes_for((0.7, 0.5, 1, 0, 0, 0), (0, 0, 0, 0.7, 0.5, 1)), "bound, the widest stop"),
        (lambda: notes_for((0.7, 0.02, 0.5, 0, 0, 0), (0, 0, 0, 0.7, 0.02, 0.5)), "bound, the tightest target"),
        (lambda: notes_for(LONG, SHORT, validation_profit=-12.5), "lost 12.50 on its validation bars"),
    ],
)
def test_the_note_says_what_the_agent_did_and_why(notes, expected):
    assert expected in notes()
