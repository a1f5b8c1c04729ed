"""Collecting, training and testing from Python, and what ties a model to its bars."""

import pytest

import tradesim
from fixtures.small import QUICK, made_up, stored
from tradesim import collect, load_market, train
from tradesim.base.progress import Progress
from tradesim.replay.passes import unpack
from tradesim.workspace.cards import passes_shelf
from tradesim.workspace.folder import Workspace

DATES = {"start": "2020-01-13", "end": "2020-02-03"}
"""Bars 120 to 479."""


class Listener(Progress):
    def __init__(self, stop_after_updates=None):
        self.said, self._stop = "", stop_after_updates

    def say(self, message):
        self.said += message

    def advance(self, task, done, total, status=""):
        if done == self._stop:
            raise KeyboardInterrupt


def backtest_of(market, **options):
    return tradesim.backtest(market, **options).backtest


def market_of(frame=None, **options):
    return load_market(made_up(600) if frame is None else frame, symbol="EURUSD", **options)


def trained(market, progress=None, fresh=False, **changes):
    return train(market, "bac", **DATES, settings=QUICK | changes, fresh=fresh, progress=progress or Listener())


def stored_passes(workspace=None):
    """Their bars are counted from the start of their span."""
    shelf = passes_shelf(Workspace(workspace))
    return [one for entry in shelf.entries() for one in unpack(shelf.read(entry)[1])]


def raised(bar):
    frame = made_up(600)
    frame.loc[frame.index[bar], "high"] += 0.001
    return frame


def test_collecting_twice_adds_other_passes_and_the_same_seed_repeats_them(tmp_path):
    for workspace in (None, None, tmp_path / "other"):
        collect(market_of(), 3, **DATES, workspace=workspace)
    profits = [one.profit for one in stored_passes()]
    assert len(set(profits)) == 6
    assert [one.profit for one in stored_passes(tmp_path / "other")] == profits[:3]


def test_min_profit_is_judged_before_the_validation_bars(tmp_path):
    collect(market_of(), 9, **DATES, workspace=tmp_path / "all")
    profits = sorted(one.within(range(288)).profit for one in stored_passes(tmp_path / "all"))
    collection = collect(market_of(), 9, **DATES, min_profit=profits[-3], settings={"validation_share": 0.2})
    assert (collection.passes, collection.kept, collection.stored) == (9, 3, 3)
    assert sorted(one.within(range(288)).profit for one in stored_passes()) == profits[-3:]


def test_a_filter_that_keeps_nothing_drops_nothing():
    collect(market_of(), 3, **DATES)
    collection = collect(market_of(), 3, **DATES, min_profit=1e9, keep=1, progress=(listener := Listener()))
    assert (collection.kept, collection.dropped, collection.stored) == (0, 0, 3)
    assert "--keep changed nothing" in listener.said


def test_only_a_named_agent_with_a_model_plays_the_passes():
    model = trained(market_of())
    players = [collect(market_of(), 2, agent=agent, **DATES).player for agent in ("bac", "smac", None)]
    assert players == [model.id, "random", "random"]


def test_retraining_keeps_the_earlier_model_and_the_users_passes(tmp_path):
    collect(market_of(), 2, **DATES, keep=2)
    first = trained(market_of())
    before = {key: content for key, content in stored(tmp_path / "workspace").items() if key[0] != "trainings"}
    second = trained(market_of(), listener := Listener())
    assert f"Training on from {first.id}" in listener.said
    assert (first.card.checkpoints[-1][0], second.card.checkpoints[-1][0]) == (6, 12)
    assert backtest_of(market_of(), agent="bac").model.id == second.id
    assert trained(market_of(), fresh=True).id == first.id
    assert before.items() <= stored(tmp_path / "workspace").items()
    assert backtest_of(market_of(), model=second.id).model.id == second.id


def test_a_test_that_asks_for_other_rounds_does_not_get_the_earlier_model():
    first, second, again = (
        backtest_of(market_of(), agent="bac", settings=QUICK | {"rounds": rounds}).model.id for rounds in (1, 2, 1)
    )
    assert first == again != second


def test_resuming_with_fewer_rounds_runs_no_more_than_were_asked_for():
    with pytest.raises(KeyboardInterrupt):
        trained(market_of(), Listener(stop_after_updates=7), rounds=5)
    assert trained(market_of(), rounds=2).card.checkpoints[-1][0] == 6


@pytest.mark.parametrize(
    ("frame", "options", "note"),
    [
        (made_up(720), {}, None),
        (made_up(720)[24:], {}, None),
        (raised(500), {}, None),
        (raised(300), {}, "have changed"),
        (raised(110), {}, "have changed"),
        (None, {"commission": 3.5}, "commission 0.0, now 3.5"),
        (None, {"timezone": "UTC"}, "another clock"),
    ],
    ids=["appended", "cut", "a later bar", "a training bar", "a warm-up bar", "commission", "clock"],
)
def test_changed_bars_and_costs_are_noticed_and_appended_bars_are_no_change(frame, options, note):
    model, market = trained(market_of()), market_of(frame, **options)
    tested = backtest_of(market, agent="bac", start="2020-02-03")
    about_training = [text for text in tested.notes if "was trained on" in text]
    assert (tested.model.id, [note in text for text in about_training]) == (model.id, [True] if note else [])
    trained(market, listener := Listener())
    # The features remember a thousand bars, so a file that starts later gives the training other inputs.
    assert ("Training on from" in listener.said) == (note is None and market.bars.time[0] == market_of().bars.time[0])


@pytest.mark.parametrize(
    ("start", "in_sample"), [("2020-01-09", True), ("2020-01-31 23:00", True), ("2020-02-01", False)]
)
def test_a_test_that_starts_before_training_ended_is_in_sample(start, in_sample):
    trained(market_of())
    assert backtest_of(market_of(), agent="bac", start=start).in_sample == in_sample
