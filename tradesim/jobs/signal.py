"""The targets for the next bar."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from tradesim.account.carrying import CarriedPortfolio, Holding
from tradesim.agents import AgentName
from tradesim.base.errors import TradesimError
from tradesim.brokers.pilot import next_targets
from tradesim.engines.batch import ask
from tradesim.jobs.context import Context, Data, Options
from tradesim.jobs.traders import Strategy, find_trader
from tradesim.market.market import Market
from tradesim.market.spans import dated_span, warmed_up
from tradesim.reports.session import Signal


def signal(
    data: Data = None,
    *,
    agent: AgentName | None = None,
    model: str | None = None,
    strategy: Strategy | None = None,
    policy: Any = None,
    env: Any = None,
    position: float | Mapping[str, float] = 0,
    **options: Unpack[Options],
) -> Signal:
    """Return what to hold after the last bar, and why.

    ``position`` is the lots held now, negative when short: in a basket, by symbol. ``deposit`` is the present equity.
    """
    context = Context.of(data, options)
    market = context.market.before(end := dated_span(context.market, None, context.end).stop)
    context, held = replace(context, market=market), _lots_by_symbol(market, position)
    pilot = find_trader(context, agent, strategy, model=model, policy=policy, env=env).pilot(context, range(end, end))
    warmed_up(market, range(end - 1, end), pilot.first_bar - 1, 1, "a signal")
    lineup = pilot.lineup(market, range(end, end))
    portfolio = CarriedPortfolio(lineup, pilot.rules, {}, 1)
    for place, (member, own) in enumerate(lineup.parts):
        lots, bars = held.get(member.symbol.name), member.bars
        holdings = [Holding(lots, bars.close[own.stop - 1], bars.time[own.stop - 1])] if lots else []
        portfolio.hold(place, holdings, market.terms.deposit)
    portfolio.observe()
    decide, explain = pilot.prepare(lineup, False)
    ask(portfolio, 0, decide)
    notes = market.notes(range(end - 1, end))
    return Signal(
        pilot.name,
        pilot.id if pilot.model else None,
        market.name,
        next_targets(portfolio, explain),
        notes,
        market.synthetic,
    )


def _lots_by_symbol(market: Market, position: float | Mapping[str, float]) -> dict[str, float]:
    names = [member.symbol.name for member in market.members]
    if not isinstance(position, Mapping):
        if position and market.is_basket:
            raise TradesimError(f"In a basket, name each position's symbol: --position {names[0]}={position:g}.")
        position = {names[0]: position}
    held = {name.upper(): lots for name, lots in position.items()}
    for name, lots in held.items():
        if name not in names:
            raise TradesimError(f"There is a position in {name}, but the bars are of {', '.join(names)}.")
        symbol = market.members[names.index(name)].symbol
        if not (math.isfinite(lots) and (not lots or symbol.lot_step <= abs(lots) <= symbol.lot_limit)):
            raise TradesimError(
                f"A position of {lots:g} lots cannot be: {name} trades {symbol.min_lots:g} to {symbol.lot_limit:g}."
            )
    return held
