"""The largest position and the widest stop before each bar, where they follow equity and volatility."""

import numpy as np

from tradesim.account.actions import LARGEST_VOLUME, WIDEST_STOP, ActionRules
from tradesim.base.arrays import Floats
from tradesim.features.company import company
from tradesim.features.volatility import volatility
from tradesim.market.market import Market

MOST_MARGIN_SHARE = 0.5
"""Of equity. A larger position would be refused, or stopped out by an ordinary move."""
STOP_RANGE_IN_SPREADS = 10


def sizing(market: Market, rules: ActionRules, *, shares_risk: bool = False) -> Floats:
    """Return a row for each bar and one for after the last, each from earlier bars alone. With fixed rules, none.

    A row holds the lot steps for each cent of equity, and the widest stop in points. With ``shares_risk``, a
    member of a basket gets only its share of the risk and of the margin.
    """
    if not (rules.risk_pct or rules.stop_volatilities):
        return np.zeros((0, 2))
    symbol, close, moving = market.symbol, market.bars.close, volatility(market.bars)
    usual_move = np.maximum(moving.bar, symbol.point)
    step_cents = 100 * symbol.lot_step * lot_worth(market, 0, len(close))
    by_risk = rules.risk_pct / 100 / (usual_move * np.sqrt(moving.bars_a_year))
    by_margin = MOST_MARGIN_SHARE * market.terms.leverage / close
    if shares_risk and market.peers:
        by_risk, by_margin = by_risk * company(market).risk_share, by_margin / company(market).symbols
    rows = np.zeros((len(close) + 1, 2))
    rows[1:, LARGEST_VOLUME] = np.nan_to_num(np.minimum(by_risk, by_margin) / step_cents)
    stop = np.minimum(rules.stop_volatilities * usual_move, close / 2) / symbol.point
    rows[1:, WIDEST_STOP] = np.maximum(stop, STOP_RANGE_IN_SPREADS * market.tape["open_spread"])
    return rows


def lot_worth(market: Market, start: int, stop: int) -> Floats:
    """Return the money that one lot gains when the price rises by one, on each bar."""
    return market.symbol.contract_size * market.conversion.rates[start:stop]
