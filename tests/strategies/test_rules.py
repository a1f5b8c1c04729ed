"""Rules: what their targets mean, both engines, baskets, and looking ahead."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tradesim
from support.baskets import tables
from support.markets import make_market
from support.orders import fills
from tradesim import TradesimError
from tradesim.account.lineup import Lineup
from tradesim.base.errors import LookAhead
from tradesim.rules import Targets, atr, crossings, ema, highest, lowest, shared, sma
from tradesim.rules.signals import Rule

NAN = np.nan


def deals(market, targets, **options):
    """The deals of a rule whose targets are written out."""

    def written(bars):
        cut = {name: one if np.ndim(one) == 0 else one[: len(bars)] for name, one in vars(targets).items()}
        return Targets(**cut)

    return fills(tradesim.backtest(market, strategy=written, **options).backtest.run)


def test_a_position_counts_in_usual_orders_and_nan_keeps_it():
    market = make_market([1.1, 1.101, 1.102, 1.103, 1.104, 1.105])
    expected = [
        (1, 0.2, 1.101, "order"),
        (3, -0.2, 1.103, "order"),
        (3, -0.1, 1.103, "order"),
        (4, 0.1, 1.104, "order"),
    ]
    assert deals(market, Targets([2, NAN, -1, 0, NAN, 1])) == expected
    assert deals(market, Targets(lots=[0.2, NAN, -0.1, 0, NAN, 1])) == expected


def test_a_stop_is_not_undone_until_there_is_a_new_signal():
    market = make_market([1.1, 1.1, (1.1, 1.1, 1.097, 1.1), 1.1, 1.1, (1.1, 1.104, 1.1, 1.1)])
    found = deals(market, Targets([1, 1, 1, NAN, 1, 1], stop=0.002, take_profit=0.003))
    assert found == [
        (1, 0.1, 1.1, "order"),
        (2, -0.1, 1.098, "stop"),
        (5, 0.1, 1.1, "order"),
        (5, -0.1, 1.103, "target"),
    ]


def test_a_position_waits_for_its_stop():
    assert deals(make_market([1.1] * 5), Targets(1, stop=[NAN, NAN, 0.01, 0.01, 0.01]))[0][0] == 3


def test_the_limits_hold_for_a_rule_that_asks():
    market = make_market([1.1, 1.1, 1.08, 1.08, 1.08, 1.08])
    assert [deal[:2] for deal in deals(market, Targets([10, NAN, NAN, -1, 1, 1]), max_drawdown=10)] == [(1, 1), (3, -1)]
    assert [deal[:2] for deal in deals(market, Targets([1, -1, 0, 0, 0, 0]), side="long")] == [(1, 0.1), (2, -0.1)]


def breakout(bars, period=12, width=1.5):
    side = np.select(
        [bars.close > highest(bars, period).shift(), bars.close < lowest(bars, period).shift()], [1, -1], NAN
    )
    return Targets(side, stop=width * atr(bars), take_profit=2 * width * atr(bars))


def rows_of(result):
    table = result.deals.drop(columns=["balance", "ticket", "deal"], errors="ignore")
    return table.sort_values(["symbol", "time"], kind="stable").reset_index(drop=True)


@settings(max_examples=4)
@given(st.integers(0, 99), st.integers(3, 20))
def test_a_baskets_deals_are_those_of_its_symbols_alone_in_either_engine(seed, period):
    frames, options = tables(300, seed), {"strategy": breakout, "settings": {"period": period}, "deposit": 1e6}
    batch, cerebro = (tradesim.backtest(frames, engine=name, **options) for name in ("batch", "backtrader"))
    assert batch.deals.equals(cerebro.deals)
    assert batch.equity.equals(cerebro.equity)
    alone = [rows_of(tradesim.backtest({name: frames[name]}, **options)) for name in sorted(frames)]
    pd.testing.assert_frame_equal(rows_of(batch), pd.concat(alone, ignore_index=True), check_dtype=False)


def test_symbols_share_their_margin_and_their_stop_out():
    def frame(prices):
        index = pd.date_range("2024-01-09 03:00", periods=len(prices), freq="h")
        return pd.DataFrame(dict.fromkeys(("open", "high", "low", "close"), prices), index)

    frames = {
        "EURUSD": frame([1.0, 1.0, 0.996, 0.995]),
        "GBPUSD": frame([1.0, 1.0, 0.995, 0.9951]),
        "AUDUSD": frame([1.0, 1.0, 1.0001, 1.0]),
    }
    run = tradesim.backtest(frames, strategy=lambda bars: Targets(lots=4), spread=0, stop_out_pct=90).backtest.run
    # Each takes 4,000 of the 10,000. Losses of 1,600 and 2,000 then leave 80%, until the larger loser goes.
    assert run.refused_orders == {"not enough margin": 1}
    assert list(zip(run.deals.symbol, run.deals.details.reason, strict=True))[2:] == [
        ("GBPUSD", "stop_out"),
        ("EURUSD", "end"),
    ]


def test_a_rule_can_rank_the_basket():
    def strongest(basket, bars=5):
        change = basket.close.ffill().pct_change(bars)
        return change.eq(change.max(axis=1), axis=0)

    frames = tables(200, ragged=False)
    lots = tradesim.backtest(frames, strategy=strongest).backtest.run.by_symbol.lots
    closes = pd.DataFrame({name: one.close for name, one in frames.items()})
    assert lots[6:-1].argmax(axis=1).tolist() == closes.pct_change(5)[5:-2].to_numpy().argmax(axis=1).tolist()
    assert tradesim.backtest(tables(200), strategy=strongest).metrics.total_trades > 20


def test_indicators_match_pandas():
    bars = tables(200)["EURUSD"]
    holed = bars.close.where(bars.index != bars.index[50])
    for ours, theirs in (
        (sma(holed, 7), holed.rolling(7).mean()),
        (ema(bars, 9), bars.close.ewm(span=9, adjust=False).mean()),
        (highest(bars, 11), bars.high.rolling(11).max()),
        (lowest(bars, 300), bars.low.rolling(300).min()),
    ):
        pd.testing.assert_series_equal(ours, theirs, check_names=False)
    assert np.array_equal(crossings([1, 2, 3, 2, 3, 1], 2), [NAN, NAN, 1, NAN, NAN, -1], equal_nan=True)


def test_a_shared_indicator_runs_once_unless_the_rule_changed_the_bars():
    calls = []

    @shared
    def last(bars, period):
        calls.append(period)
        return bars.close.shift(period)

    def spoiling(bars, doubles=False):
        if doubles:
            bars["close"] *= 2
        earlier = last(bars, 1)
        earlier.iloc[1] += 1
        return earlier

    rule = Rule(spoiling, "spoiling")
    (view,) = rule.views(Lineup(make_market([1.0, 1.5]), range(2)))
    assert [rule.wishes(view, {"doubles": one})[0, 1, 0] for one in (False, False, True, False)] == [2, 2, 3, 2]
    assert len(calls) == 2


LEAKS = {
    "next close": lambda bars: np.sign(bars.close.shift(-1) - bars.close),
    "centred": lambda bars: crossings(bars.close, bars.close.rolling(9, center=True).mean()),
    "whole mean": lambda bars: np.sign(bars.close.mean() - bars.close),
    "in the stop": lambda bars: Targets(1, stop=(bars.high - bars.low).shift(-1).ffill() + 0.001),
    "the day's close": lambda bars: np.sign(bars.close.groupby(bars.index.date).transform("last") - bars.close),
}


@pytest.mark.parametrize("leak", LEAKS)
@pytest.mark.parametrize("job", [tradesim.backtest, tradesim.tune, tradesim.walk_forward])
def test_a_rule_that_reads_the_future_is_refused(leak, job):
    def leaking(bars, unused=0):
        return LEAKS[leak](bars)

    grid = {} if job is tradesim.backtest else {"vary": {"unused": "0,1"}}
    with pytest.raises(TradesimError, match="reads the future"):
        job(tables(700, names=["EURUSD"]), strategy=leaking, **grid)


def test_the_future_is_found_in_a_table_and_in_a_file_that_the_rule_reads(tmp_path):
    frames = tables(700, names=["EURUSD"])
    coming = np.sign(frames["EURUSD"].close.diff().shift(-1))
    with pytest.raises(LookAhead, match="seems to hold the future"):
        tradesim.backtest(frames, strategy=lambda bars: coming[: len(bars)])
    frames["EURUSD"].rename_axis("time").to_csv(file := tmp_path / "EURUSD.csv", float_format="%.5f")
    (tmp_path / "mine.py").write_text(
        f"import numpy as np, pandas as pd\nMEAN = pd.read_csv({str(file)!r}).close.mean()\n"
        "def mine(bars):\n    return np.sign(MEAN - bars.close)\n"
    )
    with pytest.raises(LookAhead, match=r"later bars of EURUSD\.csv"):
        tradesim.backtest(file, strategy=str(tmp_path / "mine.py"))


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        (lambda bars: None, {}, "must return a position"),
        (lambda bars: [1, 2], {}, "each of the 50 bars"),
        (lambda bars: bars.close / 0, {}, "infinite"),
        (lambda bars: Targets(1, stop=bars.close - 0.01), {}, "not a price"),
        (lambda bars: Targets(lots=1), {"risk": 10}, "nothing to size"),
        (lambda bars: sma(bars, 2.5), {}, "whole number"),
        (lambda bars, fast: 1, {}, "needs a value for fast"),
        (lambda bars, fast=1: 1, {"settings": {"fats": 2}}, "Did you mean fast"),
        (lambda basket: 1, {}, "takes a basket"),
        (lambda bars: bars.clsoe, {}, r"test_rules.py, line \d+: AttributeError"),
    ],
)
def test_a_faulty_rule_is_explained(rule, options, message):
    with pytest.raises(TradesimError, match=message):
        tradesim.backtest(make_market([1.1] * 50), strategy=rule, **options)
