"""Putting a test's evidence together."""

from collections.abc import Sequence

import numpy as np

from tradesim.account.run import Run
from tradesim.base.arrays import Floats, Ints
from tradesim.evidence import costs
from tradesim.evidence.bootstrap import bootstrap, last_bars
from tradesim.evidence.copies import buy_and_hold_profit, choose_cuts, plan_of, play_copies
from tradesim.evidence.fills import read_exposure, read_fills
from tradesim.evidence.flaws import flaws_of
from tradesim.evidence.record import Band, Evidence, Profit, RandomTraders
from tradesim.evidence.timing import stakes_of, timing_p_value
from tradesim.market.market import Market

BAND_POINTS = 120
_SEED = 0


class _Part:
    """One symbol's share of a run, laid over its own bars."""

    def __init__(self, market: Market, span: range, whole: Run) -> None:
        self.market, self.span, self.tape = market, span, market.tape[span.start : span.stop]
        self.run = whole.of_symbol(market.symbol.name, self.tape["time"])
        self.rows = np.searchsorted(whole.time, self.tape["time"])
        self.fills = read_fills(market, span, self.run.deals)
        if self.fills.volume.sum():
            raise ValueError("The run must end with no position.")
        self.exposure, symbol = read_exposure(self.fills, len(span)), market.symbol
        sizes = np.abs(self.exposure.largest[self.exposure.largest != 0])
        self.usual_volume = float(sizes.mean()) if len(sizes) else symbol.steps(symbol.order_lots)
        self.worth = symbol.point * symbol.contract_size * symbol.lot_step * float(self.tape["rate"][0])
        """Of a point on a lot step. Any constant would keep the luck test valid."""

    def position(self, bars: int) -> Floats:
        """Return the position's value on each of the whole run's bars."""
        held: Floats = np.r_[0, self.exposure.largest * self.worth * self.tape["open"][0]]
        return held[np.searchsorted(self.rows, np.arange(bars), "right")]

    def copies(self, cuts: Ints, marks: Ints) -> Floats:
        """Return the profits of copies shifted by the same time as those of the other symbols."""
        pace = len(self.rows) / (self.rows[-1] - self.rows[0] + 1)
        own_marks, places = np.unique(np.searchsorted(self.rows, marks, "right") - 1, return_inverse=True)
        own_cuts = np.rint(cuts * pace).astype(np.int64) % len(self.rows)
        profits = play_copies(
            self.market, self.span, plan_of(self.fills, self.exposure), own_cuts, own_marks[own_marks >= 0]
        )
        return np.pad(profits, ((0, 0), (int(own_marks[0] < 0), 0)))[:, places]


def assess(market: Market, span: range, run: Run) -> Evidence:
    """Return the evidence of a run over ``span``. The same run always gives the same evidence.

    Only the run's record is read, so it may be stitched from several tests, as long as it has a row for every bar of
    the span and ends flat.
    """
    if not np.array_equal(run.time, market.bars.time[span.start : span.stop]):
        raise ValueError("The run must have a row for each bar of the span.")
    parts = [_Part(member, own, run) for member, own in market.parts(span)]
    traded, is_basket = [part for part in parts if len(part.fills.bar)], len(market.members) > 1
    traders = _random_traders(run, traded)
    stakes = [(part.rows, part.worth, stakes_of(part.tape, part.fills, part.exposure)) for part in traded]
    timing = timing_p_value(len(span), stakes)
    intervals = bootstrap(run, np.searchsorted(run.time, run.deals.time, "right") - 1, np.random.default_rng(_SEED))
    spreads = [costs.check_spread(part.market, part.span, part.run, part.fills) for part in traded]
    spread = spreads[0] if spreads and not is_basket else costs.SpreadCheck()
    at_default = [one.profit_at_default for one in spreads if one.profit_at_default is not None]
    # Symbols that are traded together are no more turns of luck than one of them, so turnovers are not added up.
    turnovers = max((float(np.abs(part.fills.volume).sum()) / 2 / part.usual_volume for part in traded), default=0.0)
    held = [(part, round(part.usual_volume)) for part in traded or parts]
    prices = market.bars if is_basket else market.tape.view(np.recarray)

    def outcome(profit: float) -> Profit:
        return Profit(round(profit, 2) + 0.0, round(100 * profit / run.deals.deposit, 4) + 0.0)

    return Evidence(
        p_value=max(timing, traders.p_value) if traders else 1.0,
        timing_p_value=timing,
        turnovers=round(turnovers, 2),
        random_traders=traders,
        buy_and_hold=outcome(sum(buy_and_hold_profit(part.market, part.span, volume) for part, volume in held)),
        buy_and_hold_lots=round(sum(volume * part.market.symbol.lot_step for part, volume in held), 8),
        return_pct_interval=intervals.return_pct,
        profit_factor_interval=intervals.profit_factor,
        equity_drawdown_interval=intervals.equity_drawdown,
        at_double_costs=outcome(costs.profit_at_double_costs(run)),
        at_default_spread=outcome(sum(at_default)) if at_default else None,
        break_even_spread_points=spread.break_even_points,
        paid_spread_points=spread.paid_points,
        profit_by_hour=costs.profit_by_hour(run),
        price_change_pct=round(100 * float(prices.close[span.stop - 1] / prices.open[span.start] - 1), 4) + 0.0,
        flaws=tuple(
            f"in {part.market.symbol.name}, {flaw}" if is_basket else flaw
            for part in (traded if is_basket else parts)
            for flaw in flaws_of(part.market, part.span, part.run, part.fills, run.net_profit)
        ),
    )


def _random_traders(run: Run, traded: Sequence[_Part]) -> RandomTraders | None:
    if not traded or (bars := len(run.time)) < 2:
        return None
    cuts = choose_cuts((part.position(bars) for part in traded), np.random.default_rng(_SEED))
    marks, deposit = last_bars(bars, BAND_POINTS), run.deals.deposit
    profits = np.sum([part.copies(cuts, marks) for part in traded], axis=0)
    levels = (deposit + np.percentile(profits, (5, 25, 50, 75, 95), axis=0)).round(2).tolist()
    returns = np.percentile(100 * profits[:, -1] / deposit, np.arange(101)).round(4) + 0.0
    return RandomTraders(
        count=len(cuts),
        as_good=int(np.sum(profits[:, -1] >= run.net_profit - 0.005)),
        return_pct_percentiles=tuple(returns.tolist()),
        band=Band(tuple(run.time[marks].tolist()), *map(tuple, levels)),
    )
