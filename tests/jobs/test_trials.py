"""Which tests count as other trials, and which are in-sample because a tuning picked them."""

import json
import shutil
import tomllib
from pathlib import Path

import backtrader as bt
import numpy as np
import pytest

import tradesim
from fixtures.small import QUICK, bars_file, made_up, printed, run
from tradesim.market.synthetic import plant
from tradesim.workspace.cards import JobCard, job_shelf
from tradesim.workspace.folder import Workspace

PRICES = ["open", "high", "low", "close"]
DAILY_COIN = """
import random
import backtrader as bt

class Coin(bt.Strategy):
    '''Holds from 08:00 to 20:00, on a side that the day and ``draw`` decide.'''
    params = (("draw", 0),)

    def next(self):
        print("a bar")  # Most do.
        closed = bt.num2date(self.data.datetime[0] + 1e-6)
        side = random.Random(f"{self.p.draw} {closed.date()}").choice([-1, 1])
        self.order_target_size(target=10_000 * side * (8 <= closed.hour < 20))
"""
DRAWS = {"vary": {"draw": [1, 2, 3]}, "prune": False, "end": "2020-02-03"}


@pytest.fixture(scope="module")
def market():
    return tradesim.load_market(made_up(), symbol="EURUSD")


@pytest.fixture
def coin(tmp_path):
    return written(tmp_path, DAILY_COIN)


def trials(market, **arguments):
    return tradesim.backtest(market, **arguments).backtest.other_trials


def written(folder, text, name="mine.py"):
    (folder / name).write_text(text)
    return str(folder / name)


def other_prices():
    frame, bars = made_up(), plant("none", 720, seed=9).bars
    return frame.assign(**{name: getattr(bars, name) for name in PRICES})


def following(signals):
    class Follower(bt.Strategy):
        def next(self):
            self.order_target_size(target=10_000 * int(signals[len(self) - 1]))

    return Follower


def test_the_same_positions_are_one_trial_whatever_the_code_size_dates_or_costs(market, coin, tmp_path):
    first, again = (tradesim.backtest(market, strategy=coin) for _ in range(2))
    assert (again.id, again.backtest.other_trials) == (first.id, 0)
    assert trials(market, strategy=coin, start="2020-01-20") == 0
    assert trials(market, strategy=coin, end="2020-01-15") == 0
    assert trials(made_up(), symbol="EURUSD", spread=3, strategy=coin) == 0
    rewritten = DAILY_COIN.replace("10_000", "30_000").replace("Coin", "Other").replace("draw", "pick")
    assert trials(market, strategy=written(tmp_path, rewritten, "other.py")) == 0
    assert trials(market, strategy=coin, settings={"draw": 1}) == 1
    assert "2 other" in tradesim.backtest(market, strategy="ma-cross").verdict


def test_each_run_of_an_unseeded_strategy_counts(market, tmp_path):
    unseeded = written(tmp_path, DAILY_COIN.replace('.Random(f"{self.p.draw} {closed.date()}")', ""))
    assert [trials(market, strategy=unseeded) for _ in range(4)] == [0, 1, 2, 3]


def test_a_timeframe_counts_only_if_it_changes_the_positions():
    def counts(strategy):
        return [trials(made_up(), symbol="EURUSD", timeframe=name, strategy=strategy) for name in ("H1", "H2", "H3")]

    assert counts("buy-and-hold") == [0, 0, 0]
    assert counts("ma-cross") == [1, 2, 3]


def test_small_steps_do_not_add_up_to_one_trial(market):
    sides = np.random.default_rng(0).choice([-1, 1], 720)

    def with_flat_bars(count):
        return trials(market, strategy=following(np.where(np.arange(720) < 5 + count, 0, sides)))

    counts = [with_flat_bars(count) for count in range(0, 61, 4)]
    assert counts[:2] == [0, 0]
    assert 2 <= counts[-1] <= 6


def test_mostly_holding_does_not_make_two_timings_alike(market):
    pauses = [following(np.arange(720) % 100 != bar) for bar in (30, 60)]
    assert [trials(market, strategy=kind) for kind in pauses] == [0, 1]


def test_trades_that_end_inside_their_bar_are_told_apart(market):
    class Scalper(bt.Strategy):
        params = (("hour", 0),)

        def next(self):
            if self.data.datetime.time(0).hour == self.p.hour and not self.position:
                price = self.data.close[0]
                self.buy_bracket(size=10_000, exectype=bt.Order.Market, stopprice=price - 5e-5, limitprice=price + 2e-4)

    results = [tradesim.backtest(market, strategy=Scalper, settings={"hour": hour}).backtest for hour in (3, 9, 3)]
    assert not any(one.run.lots.any() for one in results)
    assert [one.other_trials for one in results] == [0, 1, 1]


@pytest.mark.parametrize(
    ("symbol", "change", "count"),
    [
        ("GBPUSD", lambda frame: frame, 1),
        ("GBPUSD", lambda frame: frame.shift(2, freq="h"), 1),
        ("GBPUSD", lambda frame: frame.assign(**{name: (frame[name] * 0.8).round(5) for name in PRICES}), 1),
        ("GBPUSD", lambda frame: frame[200:230], 1),
        ("EURUSD", lambda _: other_prices(), 0),
    ],
    ids=["renamed", "another clock", "rescaled", "a day of them", "other prices"],
)
def test_bars_are_known_by_their_prices(market, symbol, change, count):
    tradesim.backtest(market, strategy="ma-cross")
    assert trials(change(made_up()), symbol=symbol, strategy="random") == count


def test_one_shared_bar_is_enough_and_none_is_not(market):
    tradesim.backtest(market, strategy="ma-cross", end="2020-01-22")
    assert trials(market, strategy="buy-and-hold", start="2020-01-22") == 0
    assert trials(market, strategy="buy-and-hold", start="2020-01-21 23:00") == 1


def test_another_model_counts_and_another_engine_does_not(market):
    settings = QUICK | {"dead_zone": 0.0}
    model = tradesim.train(market, "bac", settings=settings).id
    assert [trials(market, model=model, sample=True, engine=name) for name in ("backtrader", "batch")] == [0, 0]
    assert trials(market, model=model, sample=True, seed=1) == 1


def test_a_result_that_is_loaded_counts_the_trials_made_since_even_if_they_were_removed(market):
    first = tradesim.backtest(market, strategy="ma-cross")
    tradesim.remove_stored("results", tradesim.backtest(market, strategy="random").id)
    assert tradesim.load_result(first.id).backtest.other_trials == 1


def test_a_tuning_that_is_repeated_adds_no_trials(market, tmp_path):
    in_memory = {}
    exec(DAILY_COIN, in_memory)
    strategies = [in_memory["Coin"], in_memory["Coin"], written(tmp_path, f"# A comment.\n{DAILY_COIN}")]
    assert [tradesim.tune(market, strategy=one, **DRAWS).trials_counted for one in strategies] == [3, 3, 3]


def test_a_tunings_pick_is_in_sample_by_its_values_or_by_its_positions(market, coin, tmp_path):
    draw = tradesim.tune(market, strategy=coin, **DRAWS).best.values["draw"]
    tradesim.remove_stored("studies", "EURUSD-H1")

    def judged(strategy=coin, **arguments):
        tested = tradesim.backtest(market, strategy=strategy, **arguments).backtest
        return tested.in_sample, tested.other_trials

    assert judged(settings={"draw": draw}) == (True, 2)
    assert judged(settings={"draw": draw}, start="2020-02-03") == (False, 0)
    assert judged(written(tmp_path, DAILY_COIN.replace("{self.p.draw}", str(draw)), "pasted.py")) == (True, 2)
    namesake = written(tmp_path, DAILY_COIN.replace("{self.p.draw}", "other {self.p.draw}"), "namesake.py")
    assert judged(namesake, settings={"draw": draw}) == (False, 3)


@pytest.mark.parametrize("route", ["file", "tomllib", "memory"])
def test_tuned_settings_are_in_sample_in_another_workspace_and_under_other_names(market, coin, tmp_path, route):
    study = tradesim.tune(market, strategy=coin, **DRAWS)
    file = tradesim.report(study).save(tmp_path / "tuned").with_name("best.toml")
    file.write_text(f"{file.read_text()}added = 1\n")
    renamed = written(tmp_path, DAILY_COIN.replace("0),)", '0), ("added", 0))'), "renamed.py")

    def judged(start):
        where = {"symbol": "MINE", "like": "EURUSD", "workspace": tmp_path / f"from-{start}"}
        if route == "file":
            options = [f"--{name}={value}" for name, value in where.items()]
            data = ("--data", bars_file(tmp_path, made_up()), "--from", start)
            tested = printed("backtest", "--strategy", renamed, "--config", file, *data, *options)
        else:
            settings = study.settings if route == "memory" else tomllib.loads(file.read_text())
            tested = tradesim.backtest(made_up(), strategy=renamed, settings=settings, start=start, **where).to_dict()
        return tested["in_sample"], tested["other_trials"]

    assert judged("2020-01-06") == (True, 2)
    assert judged("2020-02-03") == (False, 0)


def test_a_model_of_tuned_settings_is_in_sample_on_the_bars_that_chose_them(market, tmp_path):
    study = tradesim.tune(market, "bac", vary={"discount": [0.5, 0.6]}, settings=QUICK, end="2020-02-10")
    settings = tomllib.loads(tradesim.report(study).save(tmp_path / "tuned").with_name("best.toml").read_text())
    elsewhere = tmp_path / "elsewhere"
    model = tradesim.train(market, "bac", settings=settings, end="2020-01-27", workspace=elsewhere)
    tests = [
        tradesim.backtest(market, model=model.id, start=f"2020-02-{day}", workspace=elsewhere) for day in ("03", 10)
    ]
    assert [tested.in_sample for tested in tests] == [True, False]


def test_the_results_and_tunings_of_format_1_count_even_after_they_are_removed(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures/workspace-v1", tmp_path / "workspace")
    market = tradesim.load_market(folder / "EURUSD_H1.csv")
    span = {"first_time": int(market.bars.time[0]), "end_time": int(market.bars.time[-1])}
    values = span | {"trials": ["a", "b", "c"], "picked": [{"fast": 7}]}
    card = JobCard(name="the record of tuning ma-cross", values=values)
    job_shelf(Workspace(folder)).add("EURUSD-H1", "tuning-0123456789ab", card, {})
    for kind in ("studies", "results"):
        tradesim.remove_stored(kind, "EURUSD-H1")
    tested = tradesim.backtest(market, strategy="ma-cross", settings={"fast": 7})
    assert (tested.in_sample, tested.backtest.other_trials) == (True, 2 + 3)


def test_a_damaged_record_stops_nothing_and_is_named(market, coin, tmp_path):
    tradesim.tune(market, strategy=coin, **DRAWS)
    for path in (tmp_path / "workspace").glob("*/*/*.safetensors"):
        path.write_bytes(path.read_bytes()[:-50])
    (record,) = (tmp_path / "workspace").glob("trials/*/*")
    unrelated = tradesim.backtest(other_prices(), symbol="GBPUSD", strategy="ma-cross")
    assert unrelated.backtest.other_trials == 0
    assert [str(record) in note for note in unrelated.notes if "could not be counted" in note] == [True]
    assert trials(market, strategy="ma-cross") == 3
    mended = tradesim.tune(market, strategy=coin, **DRAWS)
    assert (mended.trials_counted, [note for note in mended.validation.notes if "damaged" in note]) == (4, [])


def test_a_tests_damaged_record_is_made_again_from_its_result(market, tmp_path):
    tradesim.backtest(market, strategy="ma-cross")
    tradesim.load_result(tradesim.list_stored("results")[0]["id"])
    next((tmp_path / "workspace").glob("trials/*/*")).write_bytes(b"")
    again = tradesim.backtest(market, strategy="ma-cross", start="2020-01-07")
    assert (again.backtest.other_trials, [note for note in again.notes if "damaged" in note]) == (0, [])


def test_what_a_strategy_prints_stays_out_of_the_json(coin):
    test = ("backtest", "--strategy", coin, "--to", "2020-01-08")
    done = run(*test, "--json")
    assert (json.loads(done.stdout), "a bar" in done.stderr) == (printed(*test), True)
    assert "a bar" in run(*test).stdout
