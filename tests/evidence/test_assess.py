"""One lot of EURUSD, on which a point is a dollar, unless a test says otherwise."""

import json
import subprocess
import sys
from dataclasses import asdict, fields, replace
from itertools import pairwise

import backtrader as bt
import numpy as np
import pytest
from pydantic import TypeAdapter

from support.markets import FLAT, actions_for, long, make_bars, make_market, run_wishes, short, wide_rules
from support.orders import LOT, play
from tradesim.account.books import read_run
from tradesim.data.bars import DAY, MINUTE
from tradesim.engines.batch import replay
from tradesim.evidence.assess import assess
from tradesim.evidence.copies import choose_cuts, plan_of, play_copies
from tradesim.evidence.fills import AT_CLOSE, AT_OPEN, INSIDE, read_exposure, read_fills
from tradesim.evidence.record import Evidence, Interval, Profit
from tradesim.evidence.timing import drift_hedge
from tradesim.market.synthetic import plant


def evidence_of(market, *wishes):
    return assess(market, range(len(wishes)), run_wishes(market, *wishes))


def fills_of(market, run):
    fills = read_fills(market, range(len(run.time)), run.deals)
    return fills, read_exposure(fills, len(run.time))


def copy_profits(market, run, cuts):
    span = range(len(run.time))
    plan = plan_of(*fills_of(market, run))
    return play_copies(market, span, plan, np.array(cuts), np.array([len(span) - 1]))[:, 0].tolist()


def moving(*points, start=1.1):
    """Candles that go straight from open to close by these moves."""
    levels = (start + np.append(0, np.cumsum(points)) / 1e5).round(5)
    return [(a, max(a, b), min(a, b), b) for a, b in pairwise(levels)]


def test_a_copy_makes_the_same_deals_on_other_bars():
    market = make_market(moving(100, -30, 50, 20), spread=10, commission=1)
    run = run_wishes(market, long(), long(), FLAT, FLAT)
    # The second holds the first and the last bar, and pays for one round trip like the others.
    assert copy_profits(market, run, [0, 1, 2, 3]) == [70 - 12, 120 - 12, 70 - 12, 20 - 12]


def test_a_copy_pays_the_spread_and_the_swap_of_its_own_hours():
    market = make_market([1.1] * 4, start="2024-01-08 22:00", recorded=[1, 2, 40, 3], spread="recorded", swap=(-7, 0))
    run = run_wishes(market, long(), FLAT, FLAT, FLAT)
    assert copy_profits(market, run, [0, 3, 2]) == [-1, -2 - 7, -40]


def test_a_copy_is_neither_refused_nor_stopped_out():
    market = make_market(moving(10, -5_000, 4_000, 0), deposit=1_200)
    run = run_wishes(market, long(), FLAT, long(), FLAT)
    assert copy_profits(market, run, [1]) == [-5_000]


@pytest.mark.parametrize(("symbol", "scale", "slack"), [("EURUSD", 1, 0.1), ("USDJPY", 100, 3)])
def test_an_unshifted_copy_earns_what_the_trader_did(symbol, scale, slack):
    """Merging tickets rounds other sums, and converts yen at other moments."""
    bars = plant("none", 300).bars
    candles = np.column_stack([bars.open, bars.high, bars.low, bars.close]) * scale
    market = make_market(candles, symbol, spread="default", swap=(-6, 2), commission=3, slippage=2)
    # It adds thirty tickets in a row, then turns.
    run = run_wishes(market, *[(long, short)[bar // 30 % 2](0.02 * (1 + bar % 30)) for bar in range(300)])
    assert copy_profits(market, run, [0]) == pytest.approx([run.balance[-1] - 10_000], abs=slack)


def test_a_trade_inside_one_bar_is_copied_from_open_to_close():
    market = make_market([(1.1, 1.103, 1.1, 1.101), (1.101, 1.101, 1.1, 1.1004)], spread=10)
    run = run_wishes(market, long(target=200), FLAT)
    fills, exposure = fills_of(market, run)
    assert not run.lots.any()
    assert (fills.place.tolist(), fills.bid.tolist()) == ([AT_OPEN, INSIDE], [110_000, 110_210])
    assert (exposure.lowest.tolist(), exposure.highest.tolist()) == ([0, 0], [100, 0])
    assert copy_profits(market, run, [1]) == [-60 - 10]


def test_a_limit_entry_is_inside_its_bar_and_the_last_exit_at_the_close():
    market = make_market([1.1, (1.1, 1.1, 1.098, 1.0995), (1.0995, 1.101, 1.0995, 1.101)], spread=10, slippage=2)
    run = play(market, lambda s: s.buy(size=LOT, exectype=bt.Order.Limit, price=1.099)).run
    fills, exposure = fills_of(market, run)
    assert (fills.place.tolist(), fills.bid.tolist()) == ([INSIDE, AT_CLOSE], [109_890, 110_100])
    assert (exposure.lowest.tolist(), exposure.highest.tolist()) == ([0, 0, 100], [0, 100, 100])


def test_an_exit_on_finer_bars_paid_their_spread():
    halves = [(1.1, 1.1005, 1.1, 1.1005), (1.1005, 1.103, 1.1005, 1.102)]
    detail = make_bars(halves, timeframe=30 * MINUTE, spread=[4, 30])
    market = make_market([(1.1, 1.103, 1.1, 1.102)], recorded=4, spread="recorded", detail=detail)
    assert evidence_of(market, short(stop=200)).paid_spread_points == 30


def test_shifts_that_reproduce_a_rule_of_fixed_hours_are_left_out():
    position = np.tile([1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0], 2)
    cuts = choose_cuts([position], np.random.default_rng(0))
    # A shift of one bar correlates at 0.625, and one of two at 0.25.
    assert sorted(cuts.tolist()) == [*range(2, 11), *range(14, 23)]


def test_the_hedge_earns_the_same_drift_and_reads_no_later_bar():
    # The averages so far are 0, 0, 3 and 2. The excess of 6 is spread over two bars, and that of -3 over one.
    assert drift_hedge(np.array([0, 6, 0, 6])).tolist() == [0, 0, 6, 2]
    position = np.random.default_rng(0).integers(-5, 20, 50)
    # Only the last bar's excess has no bar left to be spread over.
    assert drift_hedge(position).sum() == pytest.approx(position[:-1].sum() + position[:-1].mean())
    assert np.array_equal(drift_hedge(position)[:21], drift_hedge(np.append(position[:20], [99] * 30))[:21])


def test_costs_are_doubled_and_the_spread_is_solved_for():
    market = make_market(moving(100, 100), start="2024-01-08 23:00", spread=4, commission=3, slippage=1, swap=(-8, 0))
    evidence = evidence_of(market, long(), long())
    # 200 before costs of 4 + 6 + 2 + 8. The default spread at 23:00 is 10.
    assert evidence.buy_and_hold == Profit(180, 1.8)
    assert evidence.at_double_costs == Profit(160, 1.6)
    assert evidence.at_default_spread == Profit(174, 1.74)
    assert (evidence.paid_spread_points, evidence.break_even_spread_points) == (4, 184)
    assert evidence.profit_by_hour == (88, *[0] * 22, 92)


def test_swap_received_is_not_doubled():
    market = make_market([1.1, 1.1], start="2024-01-08 23:00", spread=4, swap=(0, 9))
    assert evidence_of(market, short(), short()).at_double_costs.net_profit == 9 - 8


def test_the_break_even_spread_is_in_points_where_a_point_is_no_dollar():
    evidence = evidence_of(make_market([(150, 150.2, 150, 150.2)], "USDJPY", spread=10), long(0.5))
    assert evidence.break_even_spread_points == pytest.approx(200, abs=0.1)


def test_buy_and_hold_has_the_traders_average_size_and_no_skill():
    market = make_market(moving(*[50, -10] * 60), spread=10)
    assert evidence_of(market, short(0.2), short(0.6), *[FLAT] * 118).buy_and_hold.net_profit == 0.4 * 2_390
    holder = evidence_of(market, *[long()] * 120)
    assert (holder.p_value, holder.turnovers) == (1, 1)
    assert holder.random_traders.as_good == holder.random_traders.count == 119
    assert holder.random_traders.band.p5[:2] == holder.random_traders.band.p95[:2] == (10_050, 10_040)


def test_no_trades_prove_nothing():
    evidence = evidence_of(make_market(moving(*[10] * 40)), *[FLAT] * 40)
    assert (evidence.p_value, evidence.buy_and_hold.net_profit) == (1, 40)
    assert evidence.random_traders is evidence.return_pct_interval is evidence.break_even_spread_points is None


def test_a_short_test_cannot_have_a_small_p():
    evidence = evidence_of(make_market(moving(90, -90, -90, 90, -90)), long(), short(), short(), long(), short())
    assert evidence.random_traders.as_good == 0
    assert evidence.p_value == 1 / 5


def test_skill_inside_the_bars_is_credited():
    """Every bar closes at its open, and the trader knows which way it will reach first."""
    ups = np.random.default_rng(0).random(200) < 0.5
    market = make_market([(1.1, 1.101, 1.1, 1.1) if up else (1.1, 1.1, 1.099, 1.1) for up in ups], spread=10)
    evidence = evidence_of(market, *[(long if up else short)(target=80) for up in ups])
    assert evidence.p_value == 1 / 200
    assert evidence.profit_factor_interval is None  # It never loses.


def test_a_string_of_small_wins_under_a_far_stop_is_not_skill():
    market = make_market([(1.1, 1.101, 1.099, 1.1)] * 120, spread=1)
    evidence = evidence_of(market, *[long(stop=2_000, target=5), FLAT, FLAT] * 40)
    assert evidence.random_traders.as_good == 0
    assert evidence.p_value > 0.2


def test_intervals_of_a_test_whose_blocks_are_all_alike():
    # Blocks are six bars long, so each holds three wins of 30 and three losses of 10.
    evidence = evidence_of(make_market(moving(*[30, 10] * 18)), *[long(), short()] * 18)
    assert evidence.return_pct_interval == Interval(3.6, 3.6)
    assert evidence.equity_drawdown_interval == Interval(10, 20)  # Two losses can meet where blocks join.
    assert evidence.profit_factor_interval.low < 3 < evidence.profit_factor_interval.high


def test_the_drawdown_interval_counts_falls_inside_the_bars():
    market = make_market([(1.1, 1.101, 1.095, 1.1)] * 36)
    assert evidence_of(market, *[long(target=10)] * 36).equity_drawdown_interval == Interval(500, 500)


def test_daily_bars_have_no_hours():
    assert evidence_of(make_market(moving(5, 5), timeframe=DAY), long(), FLAT).profit_by_hour is None


def test_a_stitched_run_is_judged_like_one_test():
    market = make_market(plant("momentum", 130).bars, spread=10)
    wishes = [long(), FLAT, short(), short(), FLAT] * 12
    first, second = (
        read_run(market, replay(market, start, wide_rules(market), actions_for(wishes)[None])) for start in (10, 70)
    )
    carried = first.balance[-1] - 10_000
    columns = [field.name for field in fields(first.deals) if isinstance(getattr(first.deals, field.name), np.ndarray)]
    deals = {name: np.append(getattr(first.deals, name), getattr(second.deals, name)) for name in columns}
    whole = read_run(market, replay(market, 10, wide_rules(market), actions_for(wishes * 2)[None]))
    stitched = replace(
        whole,
        deals=replace(first.deals, details=None, **deals),
        balance=np.append(first.balance, second.balance + carried),
        equity=np.append(first.equity, second.equity + carried),
    )
    assert assess(market, range(10, 130), stitched) == assess(market, range(10, 130), whole)
    with pytest.raises(ValueError, match="a row for each bar"):
        assess(market, range(120), stitched)


@pytest.mark.parametrize("wishes", [[long()], [FLAT], [long(), short(0.3, stop=50), FLAT] * 20])
def test_evidence_survives_strict_json(wishes):
    evidence = evidence_of(make_market(plant("none", 60).bars, spread=10), *wishes)
    assert TypeAdapter(Evidence).validate_json(json.dumps(asdict(evidence), allow_nan=False)) == evidence


@pytest.mark.parametrize(("module", "heavy"), [("record", "numpy"), ("assess", "torch backtrader scipy.stats")])
def test_imports_are_light(module, heavy):
    code = f"import sys, tradesim.evidence.{module}; print([m for m in {heavy.split()} if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "[]"
