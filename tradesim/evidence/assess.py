"""Putting a test's evidence together."""

import numpy as np

from tradesim.account.run import Run
from tradesim.evidence import costs
from tradesim.evidence.bootstrap import bootstrap, last_bars
from tradesim.evidence.copies import buy_and_hold_profit, choose_cuts, plan_of, play_copies
from tradesim.evidence.fills import Exposure, Fills, read_exposure, read_fills
from tradesim.evidence.flaws import flaws_of
from tradesim.evidence.record import Band, Evidence, Profit, RandomTraders
from tradesim.evidence.timing import timing_p_value
from tradesim.market.market import Market

BAND_POINTS = 120
_SEED = 0


def assess(market: Market, span: range, run: Run) -> Evidence:
    """Return the evidence of a run over ``span``. The same run always gives the same evidence.

    Only the run's record is read, so it may be stitched from several tests, as long as it has a row for every bar of
    the span and ends flat.
    """
    tape, symbol = market.tape[span.start : span.stop], market.symbol
    if not np.array_equal(run.time, tape["time"]):
        raise ValueError("The run must have a row for each bar of the span.")
    fills = read_fills(market, span, run.deals)
    if fills.volume.sum():
        raise ValueError("The run must end with no position.")
    exposure = read_exposure(fills, len(span))
    sizes = np.abs(exposure.largest[exposure.largest != 0])
    usual_volume = float(sizes.mean()) if len(sizes) else symbol.steps(symbol.order_lots)

    traders = _random_traders(market, span, run, fills, exposure)
    timing = timing_p_value(tape, fills, exposure)
    intervals = bootstrap(run, fills.bar, np.random.default_rng(_SEED))
    spread = costs.check_spread(market, span, run, fills)

    def outcome(profit: float) -> Profit:
        return Profit(round(profit, 2) + 0.0, round(100 * profit / run.deals.deposit, 4) + 0.0)

    return Evidence(
        p_value=max(timing, traders.p_value) if traders else 1.0,
        timing_p_value=timing,
        turnovers=round(float(np.abs(fills.volume).sum()) / 2 / usual_volume, 2),
        random_traders=traders,
        buy_and_hold=outcome(buy_and_hold_profit(market, span, round(usual_volume))),
        buy_and_hold_lots=round(round(usual_volume) * symbol.lot_step, 8),
        return_pct_interval=intervals.return_pct,
        profit_factor_interval=intervals.profit_factor,
        equity_drawdown_interval=intervals.equity_drawdown,
        at_double_costs=outcome(costs.profit_at_double_costs(run)),
        at_default_spread=None if spread.profit_at_default is None else outcome(spread.profit_at_default),
        break_even_spread_points=spread.break_even_points,
        paid_spread_points=spread.paid_points,
        profit_by_hour=costs.profit_by_hour(run),
        price_change_pct=round(100 * float(tape["close"][-1] / tape["open"][0] - 1), 4) + 0.0,
        flaws=flaws_of(market, span, run, fills),
    )


def _random_traders(market: Market, span: range, run: Run, fills: Fills, exposure: Exposure) -> RandomTraders | None:
    if not len(fills.bar) or len(span) < 2:
        return None
    cuts, marks = choose_cuts(exposure, np.random.default_rng(_SEED)), last_bars(len(span), BAND_POINTS)
    profits, deposit = play_copies(market, span, plan_of(fills, exposure), cuts, marks), run.deals.deposit
    levels = (deposit + np.percentile(profits, (5, 25, 50, 75, 95), axis=0)).round(2).tolist()
    returns = np.percentile(100 * profits[:, -1] / deposit, np.arange(101)).round(4) + 0.0
    return RandomTraders(
        count=len(cuts),
        as_good=int(np.sum(profits[:, -1] >= run.net_profit - 0.005)),
        return_pct_percentiles=tuple(returns.tolist()),
        band=Band(tuple(run.time[marks].tolist()), *map(tuple, levels)),
    )
