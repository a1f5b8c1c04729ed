import numpy as np
import pytest

from support.markets import FLAT, actions_for, long, make_market, wide_rules
from tradesim.account.actions import ActionRules
from tradesim.account.books import open_book, read_run
from tradesim.account.lineup import Lineup
from tradesim.account.stepping import close_out_all, observe_all, replay_all, step_all
from tradesim.base.errors import TradesimError
from tradesim.engines.batch import play, replay, run_policy
from tradesim.market.synthetic import plant

RULES = ActionRules(1.0, 0.005)


@pytest.fixture(scope="module")
def market():
    return make_market(plant("none", 300).bars, spread="default", swap=None)


def test_accounts_played_together_do_what_each_would_do_alone(market):
    starts, random = [0, 17, 17, 200], np.random.default_rng(0)
    book, actions = play(
        Lineup(market, range(len(market.bars))),
        starts,
        100,
        RULES,
        lambda step, vectors: random.random((4, 6)),
    )
    close_out_all(book)
    for index, start in enumerate(starts):
        alone = read_run(market, replay(market, start, RULES, actions[[index]]))
        assert book.accounts[index]["deal_count"] == len(alone.deals) > 50
        assert np.array_equal(book.history[index, 1:, :2].round(2).T, [alone.balance, alone.equity])


def test_a_test_of_a_policy_covers_its_span_and_ends_flat(market):
    run = run_policy(Lineup(market, range(40, 90)), RULES, lambda step, vectors: np.array([[1, 1, 1, 0, 0, 0]]))
    assert np.array_equal(run.time, market.bars.time[40:90])
    assert run.deals.time[0] == market.bars.time[40]
    assert (run.lots[-1], run.deals.details.reason[-1]) == (0, "end")


def test_ruin_is_marked_at_the_bar_after_which_the_smallest_lot_is_out_of_reach():
    market = make_market([1.10, 1.10, 1.0801, 1.0801], deposit=2_000)
    actions = np.stack([actions_for([long(lots), long(lots), FLAT, FLAT]) for lots in (1, 0.99)])
    assert replay(market, 0, wide_rules(market), actions).accounts["ruined_after_bars"].tolist() == [3, 0]


@pytest.mark.parametrize(
    "lots",
    [
        np.arange(1, 101),
        np.tile([50, 49], 50),
        np.tile([100, -100], 50),
        np.append(np.arange(2, 102, 2), np.arange(99, 0, -2)),
    ],
    ids=["a ticket a bar", "partial closes", "reversals", "build and unwind"],
)
def test_a_book_has_room_for_the_busiest_traders(lots):
    market = make_market([1.1] * 100)
    actions = np.ones((1, 100, 6), np.float32)
    actions[0, :, 0], actions[0, :, 3] = lots / 100, -lots / 100
    book = replay(market, 0, RULES, actions)
    assert 100 <= book.accounts["deal_count"][0] <= book.deals.shape[1]
    assert book.tickets["number"][0, -1] == 0


def test_an_action_that_is_not_a_number_is_an_error(market):
    actions = np.zeros((1, 10, 6), np.float32)
    actions[0, 7, 2] = np.nan
    with pytest.raises(TradesimError, match="not a number"):
        replay(market, 0, RULES, actions)
    with pytest.raises(TradesimError, match="not a number"):
        run_policy(Lineup(market, range(10)), RULES, lambda step, vectors: actions[:, step])


@pytest.mark.parametrize(
    ("first_bar", "shape"), [(-1, (1, 9, 6)), (292, (1, 9, 6)), (0, (1, 9, 5)), (0, (9, 6)), (0, (1, 0, 6))]
)
def test_actions_that_do_not_fit_the_market_are_refused(market, first_bar, shape):
    with pytest.raises(ValueError, match=r"shaped|past the market"):
        replay(market, first_bar, RULES, np.zeros(shape, np.float32))


def test_compiled_entry_points_refuse_what_would_overrun_an_array(market):
    def zeros(*shape):
        return np.zeros(shape, np.float32)

    book = open_book(market, [0, 0], 1, RULES)
    for call in (
        lambda: step_all(book, zeros(2, 8), zeros(1, 6)),
        lambda: step_all(book, zeros(2, 8), zeros(2, 5)),
        lambda: replay_all(book, zeros(2, 2, 6)),
        lambda: replay_all(book, zeros(1, 1, 6)),
        lambda: observe_all(book, zeros(2, 7)),
        lambda: observe_all(open_book(market, [0], 1, RULES, keep_history=False), zeros(1, 8)),
    ):
        with pytest.raises(ValueError, match=r"needs|do not fit"):
            call()
    step_all(book, zeros(2, 8), zeros(2, 6))
    with pytest.raises(ValueError, match="do not fit"):
        step_all(book, zeros(2, 8), zeros(2, 6))
