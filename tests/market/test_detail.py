"""Finer bars settle what an hourly bar leaves open."""

import numpy as np
import pytest

from support.markets import FLAT, exits, long, make_bars, make_market, run_wishes, seconds, short
from tradesim.base.errors import TradesimError
from tradesim.data.bars import HOUR, MINUTE
from tradesim.data.reading import read_bars

BAR = (1.1000, 1.1030, 1.0970, 1.1000)
UP, DOWN = (1.1000, 1.1030, 1.1000, 1.1000), (1.1000, 1.1000, 1.0970, 1.1000)


def halves(*candles, **options):
    return make_bars(candles, timeframe=30 * MINUTE, **options)


@pytest.mark.parametrize(
    ("order", "expected"), [((UP, DOWN), ("target", 1.1020, 200)), ((DOWN, UP), ("stop", 1.0980, -200))]
)
def test_finer_bars_decide_between_stop_and_target(order, expected):
    run = run_wishes(make_market([BAR], detail=halves(*order)), long(stop=200, target=200))
    assert exits(run) == [expected]
    assert run.ambiguous_bars == 0


def test_an_exit_is_stamped_with_its_finer_bar():
    run = run_wishes(make_market([BAR], detail=halves(UP, DOWN)), long(stop=200))
    assert run.deals.time[-1] == seconds("2024-01-09 10:30")


def test_the_stop_still_wins_a_finer_bar_that_touches_both():
    run = run_wishes(make_market([BAR], detail=halves(1.1, BAR)), long(stop=200, target=200))
    assert (exits(run), run.ambiguous_bars) == ([("stop", 1.0980, -200)], 1)


def test_a_gap_between_finer_bars_fills_at_the_gap():
    detail = halves(UP, (1.0975, 1.1000, 1.0970, 1.1000))
    assert exits(run_wishes(make_market([BAR], detail=detail), long(stop=200))) == [("stop", 1.0975, -250)]


@pytest.mark.parametrize(("spread", "points"), [("default", [10, 30]), ("recorded", [2, 30]), (5, [5, 5])])
def test_finer_bars_may_raise_the_default_spread_but_never_lower_it(spread, points):
    market = make_market([1.1], recorded=2, spread=spread, detail=halves(1.1, 1.1, spread=[2, 30]))
    assert market.fine["spread"].tolist() == points
    assert exits(run_wishes(market, short())) == [("end", pytest.approx(1.1 + points[1] / 1e5), -points[1])]


def test_finer_bars_keep_the_rollovers_spread_and_charge_its_swap_once():
    start = "2024-01-09 23:00"
    detail = halves(*[1.1] * 4, start=start, spread=0)
    market = make_market([1.1, 1.1], start=start, spread="default", swap=(-8, 0), detail=detail)
    assert market.fine["spread"].tolist() == [50] * 4
    assert run_wishes(market, long(), long()).balance[-1] == 10_000 - 10 - 8


def test_a_bar_that_its_finer_bars_contradict_is_played_without_them_and_counted():
    market = make_market([1.1, BAR], detail=halves(1.1, 1.1, UP, 1.1))
    assert exits(run_wishes(market, FLAT, long(stop=200, target=200))) == [("stop", 1.0980, -200)]
    assert market.notes(range(2)) == ["bars lacks or contradicts 1 bar, played without detail."]


@pytest.mark.parametrize("start", ["2024-01-09 10:00", "2023-01-09 10:00", "2025-01-09 10:00"])
def test_finer_bars_of_other_prices_or_dates_are_an_error(start):
    with pytest.raises(TradesimError, match="--detail needs the span"):
        make_market([BAR], detail=halves(1.2, 1.2, start=start)).check(range(1))


def test_detail_must_be_finer():
    with pytest.raises(TradesimError, match="finer than H1"):
        make_market([BAR], detail=make_bars([BAR], timeframe=HOUR))


def test_real_minutes_make_up_every_hour_and_cost_less_than_the_default_at_the_rollover(real_data):
    hours, minutes = (read_bars(real_data / "bars" / f"EURUSD_{name}_mt5_2025Q1.csv") for name in ("H1", "M1"))
    assert make_market(hours, detail=minutes).tape["fine_count"].sum() == len(minutes)
    rollover = make_market(hours, spread="default").tape[hours.time % (24 * HOUR) == 0]
    recorded = minutes.spread[minutes.time % (24 * HOUR) < HOUR] * 1e5
    assert 30 < np.mean(recorded) < rollover["open_spread"].mean()
