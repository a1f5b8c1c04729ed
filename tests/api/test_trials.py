"""Which tests count as other trials."""

import json

import backtrader as bt
import numpy as np
import pytest

import tradesim
from fixtures.small import QUICK, made_up, printed, run
from tradesim.api.fingerprint import fingerprint
from tradesim.strategies import find_strategy

STRATEGY = """
import backtrader as bt

LOTS = 1

def is_due(bar, every=40):
    return bar % every in (1, 2)

class Level(bt.Indicator):
    lines = ("level",)
    params = (("share", 0.5),)

    def next(self):
        self.l.level[0] = self.data[0] * self.p.share * 3

class Mine(bt.Strategy):
    params = (("rule", lambda bar: bar > 5),)
    hours = [9, 17]

    def __init__(self):
        self.level = Level()

    @staticmethod
    def size():
        return 10_000 * LOTS

    def next(self):
        print("a bar")  # Most do.
        if is_due(len(self)) and self.p.rule(len(self)) and self.hours:
            self.buy(size=self.size())
"""
EDITS = {
    "a method": ("self.buy(", "self.sell("),
    "a constant of the file": ("LOTS = 1", "LOTS = 2"),
    "a default": ("every=40", "every=50"),
    "a tuple": ("(1, 2)", "(1, 3)"),
    "a list of the class": ("[9, 17]", "[9, 18]"),
    "a static method": ("10_000", "20_000"),
    "an indicator": ("* 3", "* 4"),
    "an indicator's parameter": ("0.5", "0.6"),
    "a function among the parameters": ("bar > 5", "bar > 6"),
}


@pytest.fixture(scope="module")
def market():
    return tradesim.load_market(made_up(), symbol="EURUSD")


def trials(market, **arguments):
    return tradesim.backtest(market, **arguments).backtest.other_trials


def written(folder, text):
    (folder / "mine.py").write_text(text)
    return str(folder / "mine.py")


def test_a_repeat_is_no_other_trial_on_whatever_dates_or_costs(market, tmp_path):
    strategy = written(tmp_path, STRATEGY)
    first, again = (tradesim.backtest(market, strategy=strategy) for _ in range(2))
    assert (again.id, again.backtest.other_trials) == (first.id, 0)
    assert trials(market, strategy=strategy, start="2020-01-20") == 0
    assert trials(made_up(), symbol="EURUSD", spread=3, strategy=strategy) == 0
    assert trials(market, strategy=written(tmp_path, "# A comment.\n" + STRATEGY)) == 0
    assert trials(market, strategy="ma-cross") == 1


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_anywhere_makes_another_trial(market, tmp_path, edit):
    tradesim.backtest(market, strategy=written(tmp_path, STRATEGY), end="2020-01-08")
    assert trials(market, strategy=written(tmp_path, STRATEGY.replace(*edit)), end="2020-01-08") == 1


def test_a_class_in_memory_is_known_by_the_signals_that_it_reads(market):
    def following(signals):
        class Follower(bt.Strategy):
            def next(self):
                self.order_target_size(target=10_000 * int(signals[len(self) - 1]))

        return Follower

    signals = np.zeros(5_000)
    one, changed = following(signals), following(np.where(np.arange(5_000) == 500, 1.0, 0.0))
    assert [trials(market, strategy=kind) for kind in (one, one, following(signals.copy()), changed)] == [0, 0, 0, 1]


def test_built_in_strategies_differ_by_their_code_alone():
    assert len({fingerprint(find_strategy(name), {}) for name in ("ma-cross", "rsi-reversal", "buy-and-hold")}) == 3


def test_other_parameters_count_and_the_defaults_spelled_out_do_not(market):
    counts = [trials(market, strategy="ma-cross", settings=one) for one in ({}, {"fast": 10}, {"fast": 5}, {"fast": 6})]
    assert counts == [0, 0, 1, 2]
    assert "2 other models or strategies" in tradesim.backtest(market, strategy="ma-cross").verdict


def test_trials_on_other_dates_or_symbols_do_not_count(market):
    tradesim.backtest(market, strategy="ma-cross", end="2020-01-22")
    tradesim.backtest(made_up(), symbol="GBPUSD", strategy="ma-cross")
    assert trials(market, strategy="random", start="2020-01-22") == 0
    assert trials(market, strategy="random", start="2020-01-21 23:00") == 1


def test_another_model_counts_and_another_engine_does_not(market):
    first, second = (tradesim.train(market, "bac", settings=QUICK, seed=seed).id for seed in (0, 1))
    assert [trials(market, model=first), trials(market, model=first, engine="batch")] == [0, 0]
    assert trials(market, model=second) == 1


def test_a_result_that_is_loaded_counts_the_trials_made_since(market):
    first = tradesim.backtest(market, strategy="ma-cross")
    tradesim.backtest(market, strategy="random")
    assert "; 1 other model or strategy" in tradesim.load_result(first.id).verdict


def test_a_tunings_trials_count_and_its_pick_is_in_sample_on_its_bars(market):
    pytest.importorskip("optuna")
    tuning = tradesim.tune(market, strategy="ma-cross", vary={"fast": [4, 5, 6]}, end="2020-02-03")
    tuned = tradesim.backtest(market, strategy="ma-cross", settings=tuning.settings)
    assert (tuned.in_sample, tuned.backtest.other_trials) == (True, 3)
    assert not tradesim.backtest(market, strategy="ma-cross", settings=tuning.settings, start="2020-02-03").in_sample
    assert not tradesim.backtest(market, strategy="ma-cross").in_sample


def test_what_a_strategy_prints_stays_out_of_the_json(tmp_path):
    test = ("backtest", "--strategy", written(tmp_path, STRATEGY), "--to", "2020-01-08")
    done = run(*test, "--json")
    assert (json.loads(done.stdout), "a bar" in done.stderr) == (printed(*test), True)
    assert "a bar" in run(*test).stdout
