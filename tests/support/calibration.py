"""Markets and fixed policies that the luck test is calibrated on, here and in benchmarks/evidence.py."""

from dataclasses import replace

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.account.books import read_run
from tradesim.account.lineup import Lineup
from tradesim.data.bars import DAY, HOUR
from tradesim.engines.batch import replay, run_policy
from tradesim.evidence.assess import assess
from tradesim.evidence.fills import read_exposure, read_fills
from tradesim.evidence.timing import stakes_of, timing_p_value
from tradesim.evidence.verdict import verdict
from tradesim.market.loading import load_market
from tradesim.market.market import build_market
from tradesim.market.spans import dated_span
from tradesim.market.symbols import find_symbol
from tradesim.market.synthetic import plant, synthetic_symbol
from tradesim.market.terms import Terms

MONTH = 520
NO_EDGE = ("flat", "rising", "falling", "wild")
DRIFT_POINTS = {"rising": 10.0, "falling": -10.0}
FAR = 100_000
RULES = ActionRules(max_lots=10.0, max_stop_distance=FAR / 1e5)
PLANTED = (
    ("momentum", "momentum"),
    ("momentum", "momentum, stops"),
    ("momentum", "momentum, tight stop"),
    ("momentum", "momentum, long only"),
    ("hours", "fixed hours"),
    ("trend", "fast crossover"),
)


def planted_market(rule, count, seed):
    return build_market(plant(rule, count, seed).bars, synthetic_symbol(), Terms(deposit=100_000))


def no_edge_market(kind, count, seed):
    """Random walks at EURUSD's default costs, with the wide rollover spread and the swap."""
    seed = [NO_EDGE.index(kind), seed]
    bars = plant(lambda past, t: DRIFT_POINTS.get(kind, 0.0), count, seed).bars
    if kind == "wild":
        bars = _with_wild_volatility(bars, np.random.default_rng([*seed, 1]))
    return build_market(bars, find_symbol("EURUSD"), Terms(deposit=100_000))


def _with_wild_volatility(bars, random):
    """Volatility that clusters, follows the hour and has fat tails."""
    count = len(bars)
    spells = np.convolve(random.normal(0, 0.12, count + 199), 0.97 ** np.arange(200), "valid")
    session = 1 - 0.5 * np.cos(2 * np.pi * (bars.time % DAY) / DAY)
    scale = 0.6 * np.exp(spells) * session * np.sqrt(4 / random.chisquare(5, count))
    moves = np.round((bars.close - bars.open) * scale, 5)
    opens = np.cumsum(moves) - moves
    opens += max(1.1, 0.5 - opens.min())
    # The extremes were rounded towards the open by half a point on average, which must not be scaled up.
    rise, fall = (np.floor((far * 1e5 + 0.5) * scale) / 1e5 for far in (bars.high - bars.open, bars.open - bars.low))
    high, low = opens + np.maximum(rise, moves), opens + np.minimum(-fall, moves)
    return replace(bars, open=opens, high=high, low=low, close=opens + moves)


class Seen:
    """What a policy knows at each bar's open."""

    def __init__(self, market, seed):
        bars = market.bars
        self.price = np.append(bars.open[0], bars.close[:-1]) * 1e5
        self.last_side = np.sign(np.diff(self.price, prepend=self.price[0]).round())
        self.hour = bars.time % DAY // HOUR
        self.random = np.random.default_rng([seed, 2])

    def average(self, bars):
        return np.convolve(np.pad(self.price, (bars - 1, 0), "edge"), np.ones(bars) / bars, "valid").round(6)

    def crossover(self, fast, slow):
        return np.sign(self.average(fast) - self.average(slow))

    def between(self, first_hour, end_hour):
        return 1.0 * ((first_hour <= self.hour) & (self.hour < end_hour))

    def draws(self, choices, mean_bars):
        count = len(self.price)
        return self.random.choice(choices, count + 1)[np.cumsum(self.random.random(count) < 1 / mean_bars)]


POLICIES = {
    # Lots for each bar, then the stop and the target in points. A bar's standard deviation is 100.
    "momentum": lambda seen: (seen.last_side, FAR, FAR),
    "momentum, stops": lambda seen: (seen.last_side, 150, 150),
    "momentum, tight stop": lambda seen: (seen.last_side, 60, FAR),
    "momentum, long only": lambda seen: (seen.last_side > 0, FAR, FAR),
    "fast crossover": lambda seen: (seen.crossover(1, 30), FAR, FAR),
    "slow crossover": lambda seen: (seen.crossover(20, 100), FAR, FAR),
    "buys dips": lambda seen: (seen.crossover(1, 100) < 0, FAR, FAR),
    "grid": lambda seen: (np.trunc((seen.price[0] - seen.price) / 200) / 10, FAR, FAR),
    "long-biased": lambda seen: (seen.draws([1, 1, 1, 0.5, 0], 12), FAR, FAR),
    "buy-and-hold": lambda seen: (np.ones(len(seen.price)), FAR, FAR),
    "fixed hours": lambda seen: (seen.between(2, 7) - seen.between(12, 17), FAR, FAR),
    "avoids the rollover": lambda seen: (seen.between(2, 23) * (-1) ** seen.hour, FAR, FAR),
    "random": lambda seen: (seen.draws([1, 0, -1], 8), FAR, FAR),
    "random, stops": lambda seen: (seen.draws([1, 0, -1], 8), 200, 300),
    "tight target": lambda seen: (seen.between(4, 22), 2_000, 20),
    "tight target, daily": lambda seen: (seen.between(10, 11), 2_000, 10),
    "doubles after a loss": None,
    "compounds": None,
}


def play(market, policy, seed):
    seen, count = Seen(market, seed), len(market.bars)
    if POLICIES[policy] is None:
        return run_policy(Lineup(market, range(count)), RULES, _sized_by_results(seen, policy))
    return read_run(market, replay(market, 0, RULES, _actions(*POLICIES[policy](seen))[None]))


def _actions(lots, stop, target):
    actions = np.empty((len(lots), 6), np.float32)
    actions[:, 0], actions[:, 3] = (
        np.maximum(1.0 * lots, 0) / RULES.max_lots,
        np.maximum(-1.0 * lots, 0) / RULES.max_lots,
    )
    actions[:, [1, 4]], actions[:, [2, 5]] = target / FAR, stop / FAR
    return actions


def _sized_by_results(seen, policy):
    """Random sides, with a size that follows the account's own gains and losses."""
    actions, lots = _actions(seen.draws([1, -1], 4), FAR, FAR), 1.0

    def decide(step, account):
        nonlocal lots
        gain = float(account[0, 2])
        if policy == "compounds":
            lots *= max(1 + 40 * gain, 0.1)
        else:
            lots = 2 * lots if gain < 0 and lots < 6 else 0.1
        return actions[step : step + 1] * np.array([lots, 1, 1, lots, 1, 1], np.float32)

    return decide


def false_alarms(markets, policy):
    """The verdicts of the tests with p < 0.05."""
    sentences = []
    for seed, market in enumerate(markets):
        run, span = play(market, policy, seed), range(len(market.bars))
        fills = read_fills(market, span, run.deals)
        stakes = stakes_of(market.tape, fills, read_exposure(fills, len(span)))
        # p is never below the timing test's, which is twenty times as quick as the whole evidence.
        if timing_p_value(len(span), [(np.arange(len(span)), 1.0, stakes)]) < 0.05:
            evidence = assess(market, span, run)
            if evidence.p_value < 0.05:
                sentences.append(verdict(evidence, run, in_sample=False, other_trials=0))
    return sentences


def rollover_trade(file, spread):
    """Buy 0.1 lots at 00:00 and sell at 02:00, from 2022 on."""
    market = load_market(file, spread=spread)
    span = dated_span(market, "2022-01-01", None)
    actions = _actions(0.1 * (market.bars.time[span.start :] % DAY < 2 * HOUR), FAR, FAR)
    return market, span, read_run(market, replay(market, span.start, RULES, actions[None]))
