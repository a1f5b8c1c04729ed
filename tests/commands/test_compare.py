import pytest

import tradesim
from fixtures.small import QUICK, made_up, printed, refusal, run


def stored_id(bars=None, symbol="EURUSD", **arguments):
    trader = {} if "agent" in arguments else {"strategy": "ma-cross"}
    return tradesim.backtest(made_up() if bars is None else bars, symbol=symbol, **trader | arguments).id


def test_results_stand_side_by_side_and_each_counts_the_others():
    ids = [stored_id(), stored_id(strategy="buy-and-hold")]
    compared = printed("compare", *ids)
    assert (compared["comparable"], compared["warnings"]) == (True, [])
    assert [(one["id"], one["other_trials"]) for one in compared["results"]] == [(ids[0], 1), (ids[1], 1)]
    profits = [one["metrics"]["total_net_profit"] for one in compared["results"]]
    lines = [line.split() for line in run("compare", *ids).stdout.splitlines()]
    assert lines[lines.index(["Result", *ids]) + 2] == ["Net", "profit", *(f"{profit:+,.2f}" for profit in profits)]
    assert tradesim.compare(*ids).table.total_net_profit.to_dict() == dict(zip(ids, profits, strict=True))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"end": "2020-02-03"}, "ran on other bars: 480 of EURUSD H1"),
        ({"symbol": "GBPUSD"}, "ran on other bars: 720 of GBPUSD H1"),
        ({"bars": made_up() + 0.01}, "the same dates, but on other prices"),
        ({"commission": 2}, "other costs or terms: commission 2.0, against 0"),
        ({"deposit": 5_000}, "deposit 5000.0, against 10000"),
        ({"timezone": "UTC"}, "other costs or terms: Clock"),
    ],
)
def test_other_bars_or_costs_are_not_comparable(other, cause):
    ids = stored_id(), stored_id(**other)
    compared = printed("compare", *ids)
    assert (compared["comparable"], len(compared["warnings"])) == (False, 1)
    assert cause in compared["warnings"][0]
    assert "[NOT COMPARABLE]" in run("compare", *ids).stdout


def test_an_in_sample_result_is_not_comparable():
    tradesim.train(tradesim.load_market(made_up(), symbol="EURUSD"), "bac", settings=QUICK)
    ids = stored_id(start="2020-01-20"), stored_id(agent="bac", start="2020-01-20", sample=True)
    compared = tradesim.compare(*ids)
    assert not compared.comparable
    assert compared.warnings[0] == f"{ids[1]} is in-sample, so its figures are no evidence."
    assert compared.warnings[1].startswith("Positions average 0.05 to 0.1 lots")


def test_many_results_fit_80_columns_with_none_cut():
    ids = [stored_id(settings={"fast": fast}) for fast in range(2, 8)]
    lines = run("compare", *ids).stdout.splitlines()
    assert [line.split()[1:] for line in lines if line.startswith("Result")] == [ids[:3], ids[3:]]
    assert ["ma-cross", "fast=2", "ma-cross", "fast=3", "ma-cross", "fast=4"] in [line.split() for line in lines]
    assert max(map(len, lines)) <= 80


def test_bad_ids():
    assert "at least two" in refusal("compare", stored_id())
    assert "There is no result test-0" in refusal("compare", stored_id(), "test-0")
