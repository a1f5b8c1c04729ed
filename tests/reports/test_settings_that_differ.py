"""Lists and comparisons tell results apart by their settings."""

import tradesim
from fixtures.small import QUICK, made_up, printed, run


def stored_id(strategy="ma-cross", **arguments):
    return tradesim.backtest(made_up(), symbol="EURUSD", strategy=strategy, **arguments).id


def test_results_list_the_parameters_and_costs_that_differ_within_one_trader():
    stored_id(settings={"fast": 5})
    assert "settings" not in run("results").stdout
    stored_id(settings={"fast": 7}, spread=3)
    stored_id("buy-and-hold")
    rows = printed("results")["results"]
    assert [row["settings"] for row in rows] == [{"spread": "default", "fast": 5}, {"spread": 3, "fast": 7}, {}]
    assert run("results").stdout.splitlines()[2].endswith("spread=3, fast=7")


def test_a_comparison_has_a_row_for_each_setting_that_differs():
    ids = stored_id(settings={"fast": 5}), stored_id(settings={"fast": 7}), stored_id("buy-and-hold")
    lines = [line.split() for line in run("compare", *ids).stdout.splitlines()]
    header = lines.index(["Result", *ids])
    assert lines[header - 1] == ["ma-cross", "fast=5", "ma-cross", "fast=7", "buy-and-hold"]
    assert lines[header + 2] == ["fast", "5", "7", "-"]
    assert lines[header + 3][:2] == ["Net", "profit"]


def test_models_list_the_settings_that_differ():
    market = tradesim.load_market(made_up(), symbol="EURUSD")
    for discount in (0.5, 0.6):
        tradesim.train(market, "bac", settings=QUICK | {"discount": discount})
    assert [row["settings"]["discount"] for row in printed("models")["models"]] == [0.5, 0.6]
    assert "discount=0.6" in run("models").stdout
