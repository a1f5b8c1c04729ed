"""Listing, showing again and removing."""

import pytest

from fixtures.small import TEST, TRAINING, assignments, bars_file, printed, refusal, run

ODD_STRATEGY = """
import backtrader as bt

class AStrategyWithAVeryLongName(bt.Strategy):
    params = {"hours": (9, 17), "stop": float("inf"), "average": bt.ind.SMA, "levels": {(1, 2): "[red]\\x1b"}}

    def next(self):
        if len(self) == self.p.hours[0]:
            self.buy()
"""


@pytest.fixture
def data(tmp_path):
    return "--data", bars_file(tmp_path)


def ids(kind):
    return [row["id"] for row in printed(kind)[kind]]


@pytest.mark.parametrize("kind", ["models", "passes", "results"])
def test_listing_nothing_makes_no_folder(tmp_path, kind):
    assert run(kind).stdout.startswith(f"There are no {kind} in")
    assert not (tmp_path / "workspace").exists()


@pytest.mark.parametrize("trader", ["agent", "odd", "idle"])
def test_a_result_shown_again_is_identical(tmp_path, data, trader):
    (tmp_path / "odd.py").write_text(ODD_STRATEGY)
    odd = ("--strategy", tmp_path / "odd.py")
    agent = ("--agent", "bac", "--sample", *assignments())
    test = ("backtest", *data, *TEST, *{"agent": agent, "odd": odd, "idle": (*odd, "--set", "hours=[0]")}[trader])
    printed(*test)
    first, report = run(*test, "--out", tmp_path / "first"), printed(*test)
    assert bool(report["metrics"]["total_deals"]) == (trader != "idle")
    newest = ids("results")[-1]
    assert run("results", newest, "--out", tmp_path / "again").stdout == first.stdout
    assert printed("results", newest) == report
    for name in ("report.html", "report.json", "deals.csv", "equity.csv"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "first" / name).read_bytes()


def test_the_same_test_twice_is_stored_once_as_the_newest(data):
    for strategy in ("ma-cross", "buy-and-hold", "ma-cross"):
        printed("backtest", "--strategy", strategy, *data)
    assert [row["trader"] for row in printed("results")["results"]] == ["buy-and-hold", "ma-cross"]


def test_results_fit_80_columns_and_mark_what_is_in_sample():
    model = printed("train", "--agent", "smac", *TRAINING, *assignments())["model"]
    profit = printed("backtest", "--agent", "smac", *TRAINING)["metrics"]["total_net_profit"]
    lines = run("results").stdout.splitlines()
    assert lines[1].split() == [*ids("results"), "SYNTHETIC-H1", "2020-01-13", "2020-02-01", f"{profit:,.2f}*", model]
    assert lines[2].startswith("* In-sample")
    assert max(map(len, lines)) <= 80


def test_removing_by_id_or_market_is_all_or_nothing(data):
    for source in (data, data, data, ()):
        printed("collect", "--passes", 1, *source, *TEST)
    first, second, third, synthetic = ids("passes")
    assert "Nothing was removed: GBPUSD-H1" in refusal("passes", "--remove", first, "--remove", "GBPUSD-H1")
    assert run("passes", "--remove", second).stdout == f"Removed {second}.\n"
    assert printed("passes", "--remove", "EURUSD-H1") == {"removed": [first, third]}
    assert ids("passes") == [synthetic]


def test_a_removed_model_takes_its_training_with_it_and_leaves_its_results(tmp_path, data):
    model = printed("backtest", "--agent", "bac", *data, *TEST, *assignments())["model"]["id"]
    assert printed("models", "--remove", model) == {"removed": [model]}
    assert sorted(path.parts[-3] for path in tmp_path.glob("workspace/*/*/*")) == ["results", "trials"]
    assert printed("results", *ids("results"))["model"]["id"] == model
