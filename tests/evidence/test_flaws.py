"""Bars that nobody could have traded get no favourable verdict, and honest ones keep theirs."""

import re

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import tradesim
from fixtures.small import printed
from support.calibration import no_edge_market
from support.markets import FLAT, long, make_market, run_wishes
from tradesim.data.reading import read_bars
from tradesim.evidence.assess import assess
from tradesim.evidence.verdict import EDGE
from tradesim.market.synthetic import RULES, plant

PRICES = ["open", "high", "low", "close"]
COUNT = 1_560


class Follow(bt.Strategy):
    def next(self):
        self.order_target_size(target=10_000 if self.data.close[0] > self.data.open[0] else -10_000)


class BuyFarBelow(bt.Strategy):
    """Waits for one bar far below the close, and sells at the next open."""

    params = (("distance", 0.007),)

    def next(self):
        for order in self.broker.get_orders_open():
            self.cancel(order)
        if self.position:
            self.close()
        else:
            self.buy(exectype=bt.Order.Limit, price=self.data.close[0] - self.p.distance)


def frame_of(bars):
    columns = {name: getattr(bars, name) for name in (*PRICES, "volume")}
    return pd.DataFrame(columns, index=pd.to_datetime(bars.time, unit="s").rename("time"))


def quoted(frame):
    frame = frame.dropna().round(5)
    return frame.assign(high=frame[PRICES].max(axis=1), low=frame[PRICES].min(axis=1))


def backtest(frame, strategy=Follow, **options):
    return tradesim.backtest(quoted(frame), symbol="EURUSD", strategy=strategy, **options)


def doubts(bars):
    return [remark.text for remark in bars.remarks if remark.flaw or remark.repaired]


@pytest.fixture
def noise():
    return frame_of(plant("none", COUNT, 3).bars)


def heikin_ashi(frame):
    close = frame[PRICES].mean(axis=1)
    return frame.assign(open=close.shift().ewm(alpha=0.5, adjust=False).mean(), close=close)


def typical_prices(frame):
    close = frame[["high", "low", "close"]].mean(axis=1)
    return frame.assign(open=close.shift(), close=close)


def averaged_closes(frame):
    close = frame.close.rolling(3).mean()
    return frame.assign(open=close.shift(), close=close, high=close, low=close)


def extremes_first(frame, period):
    groups = frame.groupby(frame.index.to_period(period))
    later = groups.cumcount() > 0
    high, low = groups.high.transform("max"), groups.low.transform("min")
    return frame.assign(high=frame.high.where(later, high), low=frame.low.where(later, low))


UNTRADABLE = {
    "Heikin-Ashi": (heikin_ashi, "averaged"),
    "typical prices": (typical_prices, "averaged"),
    "moving average": (lambda frame: frame.rolling(2).mean(), "smoothed"),
    "centred average": (lambda frame: frame.rolling(5, center=True).mean(), "smoothed"),
    "fading average": (lambda frame: frame.ewm(alpha=0.6).mean(), "smoothed"),
    "averaged closes": (averaged_closes, "smoothed"),
    "the next bar's close": (lambda frame: frame.assign(close=frame.close.shift(-1)), "other bars"),
    "the next bar's high": (lambda frame: frame.assign(high=frame.high.shift(-1)), "show the future"),
    "the day's range first": (lambda frame: extremes_first(frame.between_time("09:00", "17:00"), "D"), "the future"),
    "the week's range first": (lambda frame: extremes_first(frame, "W"), "the future"),
}


@pytest.mark.parametrize(("spoil", "cause"), UNTRADABLE.values(), ids=UNTRADABLE)
def test_the_verdict_names_why_nobody_could_have_traded_the_bars(noise, spoil, cause):
    verdict = backtest(spoil(noise)).verdict
    assert verdict.startswith("No evidence of an edge: nobody could have traded the bars from 2020-01-")
    assert cause in verdict


def test_a_flaw_bars_an_edge_only_in_tests_that_touch_it():
    frame = frame_of(plant("momentum", 2 * COUNT, 0).bars)
    frame.iloc[:500] = heikin_ashi(frame).iloc[:500]
    assert "nobody could have traded the bars from 2020-01-06 to 2020-02-0" in backtest(frame).verdict
    assert backtest(frame, start="2020-03-01").verdict.startswith(EDGE)


def test_longer_bars_built_from_flawed_ones_are_flawed(noise):
    assert "nobody could have traded" in backtest(noise.rolling(2).mean(), timeframe="H4").verdict


def test_a_stored_result_keeps_the_cause(noise):
    tested = backtest(heikin_ashi(noise))
    assert printed("results", tested.id)["verdict"] == tested.verdict


@pytest.mark.parametrize("rule", RULES)
def test_planted_markets_are_left_alone(rule):
    assert [doubts(read_bars(frame_of(plant(rule, COUNT, seed).bars))) for seed in range(5)] == [[]] * 5


def test_wild_markets_are_left_alone():
    frames = (quoted(frame_of(no_edge_market("wild", 4 * COUNT, seed).bars)) for seed in range(5))
    assert [doubts(read_bars(frame)) for frame in frames] == [[]] * 5


def test_planted_momentum_with_even_wicks_is_left_alone():
    frame = frame_of(plant("momentum", COUNT, 0).bars)
    body = frame[["open", "close"]]
    assert not doubts(read_bars(quoted(frame.assign(high=body.max(axis=1) + 2e-4, low=body.min(axis=1) - 2e-4))))


@pytest.mark.parametrize("fill", [pd.DataFrame.interpolate, pd.DataFrame.ffill, pd.DataFrame.bfill])
def test_filled_in_weekends_and_holes_are_left_out(noise, fill):
    real = noise.drop(noise.index[300:330])
    bars = read_bars(quoted(fill(real.resample("1h").asfreq())))
    assert len(bars) == len(real)
    assert bars.close == pytest.approx(real.close.to_numpy())
    assert "filler bars" in doubts(bars)[0]


def test_bars_stretched_to_a_finer_timeframe_are_the_longer_ones_again(noise):
    bars = read_bars(quoted(noise.resample("15min").interpolate()))
    assert bars.timeframe == "H1"
    assert len(bars) == pytest.approx(COUNT, rel=0.02)


@pytest.mark.parametrize("columns", [["low"], ["low", "close"], PRICES])
def test_no_order_fills_on_a_bad_tick(noise, columns):
    noise.loc["2020-02-12 04:00", columns] = 0.9
    tested = backtest(noise, BuyFarBelow)
    assert tested.verdict.startswith("Nothing to judge")
    assert any("1 bad tick: 0.9 at 2020-02-12 04:00" in note for note in tested.backtest.notes)


def test_a_feed_that_sticks_at_a_wrong_price_for_a_few_bars_is_left_out(noise):
    noise.loc["2020-02-12 04:00":"2020-02-12 06:00", PRICES] = 0.9
    assert len(read_bars(noise)) == COUNT - 3


def test_a_bad_close_that_is_also_the_next_open_is_left_out(noise):
    noise.loc["2020-02-12 04:00", "close"] = noise.loc["2020-02-12 05:00", "open"] = 0.9
    assert len(read_bars(quoted(noise))) == COUNT - 2


def test_a_shock_that_lasts_stays(noise):
    noise.loc["2020-02-12 05:00":, PRICES] -= 0.15
    noise.loc["2020-02-12 04:00", ["low", "close"]] = noise.open["2020-02-12 05:00"] + np.array([-0.1, 0])
    bars = read_bars(quoted(noise))
    assert (doubts(bars), bars.low.min()) == ([], pytest.approx(noise.low.min()))


def test_a_flash_crash_on_heavy_volume_stays(noise):
    noise.loc["2020-02-12 04:00", ["low", "volume"]] = 1.0, 40_000
    bars = read_bars(quoted(noise))
    assert (doubts(bars), bars.low.min()) == ([], 1.0)


def test_a_profit_that_rests_on_spikes_too_small_to_mend_is_no_edge(noise):
    noise.iloc[20::30, 2] = noise.open.iloc[20::30] - 0.01
    tested = backtest(noise, BuyFarBelow)
    assert tested.backtest.evidence.p_value < 0.05
    assert re.match(r"No evidence of an edge: the profit rests on 5\d spikes that may be bad ticks", tested.verdict)


@pytest.mark.parametrize(("last_price", "is_named"), [(2.2, True), (4.5, False)])
def test_a_jump_is_named_if_it_made_over_a_third_of_the_profit(last_price, is_named):
    market = make_market([1.0, 1.0, 2.0, (2.0, last_price, 2.0, last_price), last_price])
    evidence = assess(market, range(5), run_wishes(market, *[long(0.01)] * 4, FLAT))
    named = "the profit rests on 1 jump that may be a split or a bad price (1 to 2 at 2024-01-09 12:00:00)"
    assert (named in evidence.flaws) == is_named


def test_real_files_have_no_flaw_no_filler_and_one_bad_tick(real_data):
    files = sorted(file for pattern in ("bars/*", "baskets/*/*", "formats/*") for file in real_data.glob(pattern))
    remarks = [remark for file in files for remark in read_bars(file).remarks]
    assert [remark.text for remark in remarks if remark.flaw or "filler" in remark.text] == []
    # GBPUSD is quoted three cents lower within one quiet hour of a holiday.
    assert [remark.text[:13] for remark in remarks if "bad tick" in remark.text] == ["On 2016-12-26"]
