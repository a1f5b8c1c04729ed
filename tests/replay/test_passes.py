import numpy as np
import pytest

from tradesim.account.layout import EQUITY, HISTORY_COLUMNS
from tradesim.replay.passes import Pass, pack, profitable, unpack


def one_pass(*equity, first_bar=10, ruined=False):
    accounts = np.zeros((len(equity), HISTORY_COLUMNS))
    accounts[:, EQUITY] = equity
    return Pass(first_bar, accounts, np.float32(equity[:-1])[:, None].repeat(6, axis=1), ruined)


@pytest.mark.parametrize(
    ("span", "first_bar", "steps", "profit", "ruined"),
    [
        (range(99), 10, 3, -99, True),
        (range(11, 12), 11, 1, 20, False),
        (range(12, 99), 12, 1, -129, True),
        (range(10), 10, 0, 0, False),
    ],
)
def test_the_part_of_a_pass_within_a_span(span, first_bar, steps, profit, ruined):
    part = one_pass(100, 110, 130, 1, ruined=True).within(span)
    assert (part.first_bar, len(part), part.profit, part.ruined) == (first_bar, steps, profit, ruined)


def test_profit_is_judged_only_on_the_given_bars_and_doing_nothing_earns_no_place():
    early, late, idle = one_pass(100, 110, 50), one_pass(100, 99, 200), one_pass(100, 100, 200)
    assert profitable([early, late, idle], 10, range(11)) == [early]
    assert profitable([early, late, idle], -5, range(11)) == [early, late]
    assert profitable([early, late, idle], None, range(11)) == [early, late, idle]


def test_passes_of_different_lengths_unpack_as_they_were():
    first, second = unpack(pack([one_pass(1, 2, 3), one_pass(4, 5, first_bar=7, ruined=True)]))
    assert (first.first_bar, first.accounts[:, EQUITY].tolist(), first.ruined) == (10, [1, 2, 3], False)
    assert (second.first_bar, second.actions.tolist(), second.ruined) == (7, [[4] * 6], True)
    assert unpack(pack([])) == []
