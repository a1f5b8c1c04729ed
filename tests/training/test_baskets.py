"""One agent across a basket."""

from dataclasses import replace

import numpy as np
import pytest
from faint import Rule, plant_faint

import tradesim
from support.baskets import tables
from support.learning import BRIEF, planted_market
from tradesim import TradesimError
from tradesim.agents import find_agent
from tradesim.environments import TradingEnv
from tradesim.features.company import company
from tradesim.market.basket import build_basket
from tradesim.market.synthetic import plant
from tradesim.training.interface import fit_interface

LINEAR = find_agent("linear").settings("default", {})


def named(markets):
    return [replace(one, symbol=one.symbol.model_copy(update={"name": f"S{at}"})) for at, one in enumerate(markets)]


@pytest.fixture(scope="module")
def members():
    whole = [plant("momentum", 1_500, seed).bars for seed in range(4)]
    ragged = [bars.take(np.r_[100 * at : 1_300, 1_300 + 24 * at : 1_500 - 30 * at]) for at, bars in enumerate(whole)]
    return named(map(planted_market, ragged))


def chance_of(markets):
    market = build_basket(named(markets)) if len(markets) > 1 else markets[0]
    return max(one.chance for one in fit_interface(market, range(57, 4_000), LINEAR).forecaster.terms)


def test_separate_symbols_are_more_evidence_and_copies_of_one_are_not(monkeypatch):
    monkeypatch.delenv("TRADESIM_TEST_DATA", raising=False)
    rule = Rule(0.045, lambda past: -past.fading_sum(8))
    markets = [planted_market(plant_faint(rule, 4_000, seed).bars) for seed in range(6)]
    assert chance_of(markets) > 0.95
    assert chance_of(markets[:1]) < 0.8
    assert chance_of([planted_market(replace(markets[0].bars)) for _ in range(6)]) < 0.8


@pytest.mark.parametrize(("correlation", "share"), [(1, 1 / 4), (0, 1 / 2)])
def test_the_risk_is_shared_by_how_alike_the_symbols_are(correlation, share):
    frames = tables(4_000, names=["EURUSD", "GBPUSD", "AUDUSD", "NZDUSD"], ragged=False, correlation=correlation)
    market = tradesim.load_market(frames, deposit=1e6, spread=0, swap=(0, 0))
    assert company(market.members[0]).risk_share[-1] == pytest.approx(share, rel=0.1)
    result = tradesim.backtest(market, strategy=lambda bars: 1 + bars.index.day % 2 / 1e3, risk=10, start="2024-04-01")
    assert result.equity.equity.pct_change().std() * result.metrics.bars_per_year**0.5 == pytest.approx(0.1, rel=0.12)


def test_later_bars_change_nothing_that_a_symbol_knew(members):
    basket = build_basket(members)
    for whole, cut in zip(basket.members, basket.before(900).members, strict=True):
        for ours, theirs in zip(company(whole), company(cut), strict=True):
            assert np.allclose(ours[: len(theirs)], theirs, rtol=1e-12)


@pytest.mark.parametrize(
    ("agent", "settings"), [("linear", {}), ("smac", BRIEF | {"dead_zone": 0.0, "validation_share": 0})]
)
def test_both_engines_agree_and_every_symbol_is_traded(members, agent, settings):
    basket = build_basket(members).funded(1e6)
    assert tradesim.collect(basket, 8, agent=agent, settings=settings).stored == 8
    first, second = (
        tradesim.backtest(basket, agent=agent, settings=settings, engine=name) for name in ("backtrader", "batch")
    )
    assert first.deals.equals(second.deals)
    assert all(one.trades for one in first.backtest.symbols)
    assert first.backtest.finding.correlation.low > 0.1
    assert not first.in_sample


def test_a_model_is_tested_on_a_symbol_that_it_never_saw(members):
    model = tradesim.train(build_basket(members[:3]), "linear").id
    later, same_dates = (
        tradesim.backtest(members[3], model=model, start=start) for start in ("2020-03-16", "2020-02-10")
    )
    assert any("It never saw S3" in note for note in later.notes)
    assert later.metrics.total_net_profit > 0
    assert (later.in_sample, same_dates.in_sample) == (False, True)
    assert tradesim.backtest(build_basket(members[1:]), agent="linear").backtest.model.id != model


def test_one_drawdown_limit_stops_all_the_symbols(members):
    run = tradesim.backtest(build_basket(members), agent="linear", max_drawdown=0.05).backtest.run
    assert run.by_symbol.lots[run.time < run.halted_time].any()
    assert not run.by_symbol.lots[run.time >= run.halted_time].any()


def test_a_walk_forward_takes_a_basket(members):
    walk = tradesim.walk_forward(build_basket(members), "linear", folds=2, seeds=1)
    assert all(fold.net_profit > 0 for fold in walk.seeds[0].folds)


def test_an_environment_draws_every_symbol_and_its_policy_is_tested_on_all(members):
    basket = build_basket(members)
    env = TradingEnv(basket, settings={"pass_bars": 50})
    drawn = set()
    for seed in range(30):
        env.reset(seed=seed)
        drawn.add(int(env._vector._book.accounts["offset"][0]))
    assert len(drawn) == 4
    result = tradesim.backtest(basket, policy=lambda seen: np.int64(1 if seen[0] > 0 else 2), env=env)
    assert all(one.net_profit > 0 for one in result.backtest.symbols)


def test_a_model_of_raw_prices_stays_with_its_symbol(members):
    model = tradesim.train(members[0], "bac", recipe="classic", settings=BRIEF).id
    with pytest.raises(TradesimError, match="made for S0-H1, but these bars are S1-H1"):
        tradesim.backtest(members[1], model=model)


def test_fixed_lots_and_raw_prices_do_not_suit_a_basket(members):
    with pytest.raises(TradesimError, match="settings that suit any symbol"):
        tradesim.train(build_basket(members), "bac", recipe="classic")
