from dataclasses import replace

import numpy as np
import pytest

from fixtures.small import made_up
from tradesim.account.actions import ActionRules
from tradesim.account.layout import HISTORY_COLUMNS
from tradesim.base.errors import TradesimError
from tradesim.market.loading import load_market
from tradesim.replay.passes import Pass
from tradesim.replay.store import PassStore, Player
from tradesim.workspace.folder import Workspace

RULES = ActionRules(1.0, 0.01)
SPAN = range(200, 300)


def market_of(frame=None, **options):
    return load_market(made_up(600) if frame is None else frame, symbol="EURUSD", **options)


def store_of(market):
    return PassStore(Workspace(), market)


def numbered(*numbers, first_bar=200, steps=100):
    """Passes whose actions are their number, and whose accounts are the bars that they stand at."""
    accounts = np.arange(first_bar, first_bar + steps + 1.0)[:, None].repeat(HISTORY_COLUMNS, axis=1)
    return [Pass(first_bar, accounts, np.full((steps, 6), number, np.float32), False) for number in numbers]


def usable(market, learning=range(100, 400), rules=RULES):
    return store_of(market).usable(learning, market.end_time(range(learning.stop + 50)), rules)


def numbers(market):
    return [int(one.actions[0, 0]) for one in usable(market).passes]


def test_the_newest_500_are_kept():
    store = store_of(market := market_of())
    assert store.add(numbered(*range(300), steps=2), SPAN, RULES, Player()) == 0
    assert store.add(numbered(*range(300, 600), steps=2), SPAN, RULES, Player()) == 100
    assert numbers(market) == list(range(100, 600))


def test_a_cap_lasts_and_belongs_to_its_market():
    market, other = market_of(), load_market(made_up(), symbol="GBPUSD")
    store_of(other).add(numbered(7, 8, 9), SPAN, RULES, Player())
    store_of(market).add(numbered(1, 2, 3), SPAN, RULES, Player(), keep=2)
    store_of(market).add(numbered(4), SPAN, RULES, Player())
    assert (numbers(market), numbers(other)) == ([3, 4], [7, 8, 9])


def test_one_collect_keeps_all_its_passes_and_the_next_drops_only_as_many_as_it_brings():
    store = store_of(market := market_of())
    for first in (0, 400, 800):
        assert store.add(numbered(*range(first, first + 400), steps=2), SPAN, RULES, Player(), earlier=first) == 0
    assert store.add(numbered(*range(1200, 1210), steps=2), SPAN, RULES, Player()) == 10
    assert numbers(market) == list(range(10, 1210))


@pytest.mark.parametrize("change", ["costs", "rules", "dates", "fewer dates", "prices", "later knowledge"])
def test_passes_are_not_dropped_for_those_that_cannot_replace_them(change):
    store_of(market := market_of()).add(numbered(1, 2), SPAN, RULES, Player(), keep=2)
    frame = made_up(600)
    frame.loc[frame.index[250], "high"] += 0.00001
    other = {"costs": market_of(spread=3), "prices": market_of(frame)}.get(change, market)
    span = {"dates": range(400, 500), "fewer dates": range(200, 220)}.get(change, SPAN)
    rules = replace(RULES, max_lots=2.0) if change == "rules" else RULES
    origin = Player("bac-1", market.end_time(range(500))) if change == "later knowledge" else Player()
    dropped = [
        store_of(other).add(numbered(*new, first_bar=span.start, steps=len(span)), span, rules, origin)
        for new in ((3, 4), (5,))
    ]
    assert dropped == [0, 1]
    assert numbers(market)[:2] == [1, 2]


def test_a_store_too_large_to_train_from_is_refused():
    store = store_of(market_of(made_up(7_000)))
    store.check_room(10_000, range(7_000), RULES, None)
    with pytest.raises(TradesimError, match=r"26,000,000 steps.*--keep 3076"):
        store.check_room(10_000, range(7_000), RULES, 4_000)


@pytest.mark.parametrize(("rows", "shift"), [(slice(None), 0), (slice(120, None), 120), (slice(240, 480), 240)])
def test_passes_keep_to_their_bars_when_the_file_grows_or_is_cut(rows, shift):
    store_of(market_of()).add(numbered(1), SPAN, RULES, Player())
    (one,), skipped = usable(market_of(made_up()[rows]), range(250 - shift, 280 - shift))
    assert (one.first_bar + shift, one.accounts[0, 0], len(one), skipped) == (250, 250, 30, {})


@pytest.mark.parametrize("column", ["high", "volume", "the whole bar"])
def test_one_changed_bar_is_noticed_if_it_is_learned_from(column):
    store_of(market_of()).add(numbered(1, 2), SPAN, RULES, Player())
    frame = made_up(600)
    if column in frame:
        frame.loc[frame.index[250], column] += 0.00001
    else:
        frame = frame.drop(frame.index[250])
    assert usable(market_of(frame)) == ([], {"bars that have since changed": 2})
    assert len(usable(market_of(frame), range(100, 250)).passes) == 2


@pytest.mark.parametrize(
    "options", [{"spread": 3}, {"commission": 2}, {"swap": (0, 0)}, {"deposit": 5_000}, {"timezone": "UTC"}]
)
def test_other_costs_are_noticed(options):
    store_of(market_of()).add(numbered(1), SPAN, RULES, Player())
    assert usable(market_of(**options)) == ([], {"other costs": 1})


def test_other_rules_are_noticed():
    store_of(market := market_of()).add(numbered(1), SPAN, RULES, Player())
    assert usable(market, rules=replace(RULES, max_lots=2.0)) == ([], {"another recipe or size": 1})


def test_passes_shaped_by_later_bars_are_left_out():
    market = market_of()
    learning_end, training_end = market.end_time(range(400)), market.end_time(range(450))
    for number, times in enumerate([(learning_end, training_end), (learning_end + 1, None), (0, training_end + 1)]):
        store_of(market).add(numbered(number), SPAN, RULES, Player("bac-1", *times))
    assert numbers(market) == [0]
    assert usable(market).skipped == {"a model or profit filter that had seen later bars": 2}
