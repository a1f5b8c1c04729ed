"""What Backtrader offers and this broker does not. Each is refused by name, never ignored."""

from collections.abc import Callable

import backtrader as bt

from tradesim.base.errors import TradesimError
from tradesim.engines.cerebro.feed import Feed, LongerFeed
from tradesim.engines.cerebro.internals import is_copy, is_filtered
from tradesim.market.market import Market

NO_CHEATING = "would let a strategy see a bar before trading in it. An order from next fills at the following open."
_COSTS = (
    "Costs belong to the market: set commission, swap, leverage and slippage in load_market or on the command line."
)


def _refused(name: str, why: str, harmless: tuple[object, ...] = ()) -> Callable[..., None]:
    """Return a broker method that raises, unless it is given the value that describes this broker anyway."""

    def method(self: object, *arguments: object, **keywords: object) -> None:
        if not harmless or (*arguments, *keywords.values()) != harmless:
            raise TradesimError(f"broker.{name} is not supported. {why}")

    return method


class RefusedCalls:
    setcommission = _refused("setcommission", _COSTS)
    addcommissioninfo = _refused("addcommissioninfo", _COSTS)
    set_slippage_perc = _refused("set_slippage_perc", _COSTS)
    set_slippage_fixed = _refused("set_slippage_fixed", _COSTS)
    set_coc = _refused("set_coc", "Cheat-on-close fills at a price that has already gone.", (False,))
    set_coo = _refused("set_coo", f"Cheat-on-open {NO_CHEATING}", (False,))
    set_filler = _refused("set_filler", "Orders fill whole: tick volume says nothing of liquidity.", (None,))
    set_eosbar = seteosbar = _refused("set_eosbar", "A Close order fills at the session's last close.", (False,))
    set_checksubmit = _refused("set_checksubmit", "Margin is checked when an order fills.", (False,))
    set_shortcash = _refused("set_shortcash", "A short position takes margin, as a long one does.")
    set_int2pnl = _refused("set_int2pnl", "Swap always counts in a trade's commission.", (True,))
    add_cash = _refused("add_cash", "Money paid in during a test would show as profit.")
    set_fundmode = _refused("set_fundmode", "The account is not a fund.", (False,))
    set_fundstartval = _refused("set_fundstartval", "The account is not a fund.")
    set_fund_history = _refused("set_fund_history", "The account is not a fund.")
    add_order_history = _refused("add_order_history", "For the figures of past deals, use tradesim report.")


def traded_feeds(cerebro: bt.Cerebro, market: Market) -> list[Feed]:
    """Return the feeds that a Cerebro trades, once its set-up has been checked."""
    if cerebro.p.cheat_on_open:
        raise TradesimError(f"cheat_on_open is refused: it {NO_CHEATING}")
    for option in ("oldsync", "lookahead"):
        if getattr(cerebro.p, option):
            raise TradesimError(f"Cerebro's {option} option is not supported.")
    feeds = [data for data in cerebro.datas if not (is_copy(data) or isinstance(data, LongerFeed))]
    markets = [feed.market for feed in feeds if isinstance(feed, Feed) and feed.market in market.members]
    if not feeds or len(set(markets)) != len(feeds):
        raise TradesimError(
            "The broker trades on its own market's bars: add Feed(market) with the same market object. Several symbols "
            "need a basket from load_market, and one Feed for each of its members."
        )
    sources = {id(data.p.dataname) for data in cerebro.datas if is_copy(data)}
    if any(map(is_filtered, feeds)) or not sources <= set(map(id, feeds)):
        raise TradesimError(
            "Orders fill on the market's own bars, which cannot be filtered or resampled. Add the feed with adddata "
            "first; resampledata then makes a copy of it."
        )
    return feeds
