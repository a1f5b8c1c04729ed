"""A market: bars, the symbol's terms and the account's costs, ready to trade on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tradesim.base.arrays import Records
from tradesim.base.errors import TradesimError
from tradesim.base.text import counted
from tradesim.data.bars import HOUR, Bars, format_time, timeframe_name
from tradesim.data.clock import Clock, read_clock
from tradesim.market import costs
from tradesim.market.conversion import Conversion, Rate, check_rates, conversion
from tradesim.market.quoting import fitted, is_from_a_broker
from tradesim.market.symbols import Symbol
from tradesim.market.tape import QUOTE, attach_detail, check_sizes, quotes, set_spreads
from tradesim.market.terms import Terms

_STOP_RANGE_IN_SPREADS = 10
"""The least stop range, or most of an agent's stops would lie inside the spread."""


@dataclass(frozen=True, eq=False)
class Peers:
    """The bars of all the members of one basket."""

    bars: tuple[Bars, ...]


@dataclass(frozen=True, eq=False)
class Market:
    bars: Bars
    symbol: Symbol
    terms: Terms
    clock: Clock
    conversion: Conversion
    tape: Records
    fine: Records
    detail_source: str | None = None
    synthetic: bool = False
    higher_seconds: int | None = None
    """The length of the longer bars that a strategy gets as further feeds."""
    peers: Peers | None = None

    @property
    def members(self) -> tuple[Market, ...]:
        """Return the markets that are traded. A single one is a basket of one."""
        return (self,)

    @property
    def is_basket(self) -> bool:
        return len(self.members) > 1

    @property
    def basket_symbols(self) -> tuple[str, ...]:
        """Return what tells one basket from another, since all have one name. A single market has none."""
        return tuple(sorted(one.symbol.name for one in self.members)) if self.is_basket else ()

    def parts(self, span: range) -> list[tuple[Market, range]]:
        """Return each member that has bars within ``span``, with those bars in its own count."""
        return [(member, own) for member in self.members if (own := self.own_bars(member, span))]

    def own_bars(self, member: Market, span: range) -> range:
        """Return the bars of ``span`` in a member's own count."""
        time, ends = self.bars.time, (span.start, span.stop)
        return range(*(member.bars.index_at(int(time[bar - 1]) + 1) if bar else 0 for bar in ends))

    @property
    def name(self) -> str:
        """Return what models and passes belong to, such as ``EURUSD-H1``."""
        return f"{self.symbol.name}-{self.bars.timeframe}"

    @property
    def swap_points(self) -> tuple[float, float]:
        return self.terms.swap or (self.symbol.swap_long_points, self.symbol.swap_short_points)

    @property
    def swap_yearly_pct(self) -> tuple[float, float]:
        """Return the part of the swap that follows the price. Swap given in points replaces it."""
        return (0, 0) if self.terms.swap else (self.symbol.swap_long_pct, self.symbol.swap_short_pct)

    @property
    def commission_pct(self) -> float:
        """Return the percent of its value that each deal pays. A broker's fee is in its spread."""
        if self.terms.commission_pct is not None:
            return self.terms.commission_pct
        return 0 if is_from_a_broker(self.bars) else self.symbol.exchange_fee_pct

    def agent_limits(self, span: range) -> tuple[float, float]:
        """Return an agent's largest position in lots on a deposit of 10,000, and its widest stop as a price difference.

        They suit the price level of ``span``, which must be in the past.
        """
        symbol = self.symbol
        price = float(np.median(self.bars.close[span.start : span.stop]))
        dearness = price / symbol.reference_price if symbol.reference_price else 1
        lots = symbol.steps(min(max(symbol.max_lots / dearness, symbol.min_lots), symbol.lot_limit)) * symbol.lot_step
        # A bar's range grows with the root of its length. On shorter bars than hours, a trade may still last hours.
        points = symbol.max_stop_points * dearness * max(self.bars.timeframe_seconds / HOUR, 1) ** 0.5
        spread = float(np.median(self.tape["open_spread"][span.start : span.stop]))
        points = max(points, _STOP_RANGE_IN_SPREADS * spread)
        return round(lots, 8), round(min(points, price / symbol.point / 2)) / 10**symbol.digits

    def funded(self, deposit: float) -> Self:
        """Return this market for an account that opens with another balance."""
        return replace(self, terms=self.terms.model_copy(update={"deposit": deposit}))

    def end_time(self, span: range) -> int:
        """Return when the last bar of ``span`` closes."""
        return int(self.bars.time[span.stop - 1]) + self.bars.timeframe_seconds

    def span_between(self, start_time: int, end_time: int) -> range:
        return range(self.bars.index_at(start_time), self.bars.index_at(end_time))

    def check(self, span: range) -> None:
        """Refuse a span that holds faulty bars, or that the conversion rates or the finer bars do not serve."""
        for remark in self.bars.remarks_on(span):
            if remark.stops:
                raise TradesimError(remark.text)
        check_rates(self.conversion, self.bars, span)
        if self.detail_source and not self.tape["fine_count"][span.start : span.stop].any():
            raise TradesimError(
                f"No bar from {format_time(self.bars.time[span.start])} to {format_time(self.end_time(span))} is "
                f"made up by the bars of {self.detail_source}. --detail needs the span, broker and clock of --data."
            )

    def notes(self, span: range) -> list[str]:
        """Return what a reader should know about these bars."""
        notes = [remark.text for remark in self.bars.remarks_on(span)]
        notes += [f"{self.bars.source}: {repair}" for repair in self.bars.repairs]
        unsettled = int((self.tape["fine_count"][span.start : span.stop] == 0).sum())
        if self.detail_source and unsettled:
            notes.append(
                f"{self.detail_source} lacks or contradicts {counted(unsettled, 'bar')}, played without detail."
            )
        return notes

    def shared_terms(self) -> dict[str, object]:
        """Return the account's terms as JSON values. Those that came later are listed only where they are in use."""
        unused = {"commission_pct", *(["account"] if self.terms.account == "netting" else [])}
        higher = {"higher_timeframe": timeframe_name(self.higher_seconds)} if self.higher_seconds else {}
        return self.terms.model_dump(mode="json", exclude=unused) | higher

    def before(self, end_bar: int) -> Self:
        """Return the market as it was known before ``end_bar``. A job that is given only this cannot look ahead."""

        def cut(record: Any) -> Any:
            columns = {name: value[:end_bar] for name, value in vars(record).items() if isinstance(value, np.ndarray)}
            return replace(record, **columns)

        tape = self.tape[:end_bar]
        fine = self.fine[: int(np.max((tape["first_fine"] + tape["fine_count"]) * (tape["fine_count"] > 0), initial=0))]
        bars = replace(cut(self.bars), extra={title: column[:end_bar] for title, column in self.bars.extra.items()})
        return replace(self, bars=bars, clock=cut(self.clock), conversion=cut(self.conversion), tape=tape, fine=fine)

    def costs(self) -> dict[str, object]:
        """Return every assumption that shapes the money, as JSON values."""
        symbol = self.symbol
        # Listed only where it is charged, so that what was stored without it keeps its fingerprint.
        in_percent = {"commission_pct": self.commission_pct} if self.commission_pct else {}
        return self.shared_terms() | {
            **in_percent,
            "swap": list(self.swap_points),
            "swap_yearly_pct": list(self.swap_yearly_pct),
            "triple_swap_day": symbol.triple_swap_day,
            "typical_spread": symbol.spread_points,
            "typical_spread_pct": symbol.spread_pct,
            "rollover_spread": costs.rollover_points(self.bars, symbol, self.clock),
            "digits": symbol.digits,
            "contract_size": symbol.contract_size,
            "lot_step": symbol.lot_step,
            "min_lots": symbol.min_lots,
            "conversion": self.conversion.description,
            "detail": self.detail_source,
        }

    def cost_lines(self) -> tuple[str, ...]:
        terms, symbol = self.terms, self.symbol
        lines = (
            costs.describe_spread(self.bars, symbol, terms, self.clock)
            + f" (a point is {symbol.point:.{symbol.digits}f})",
            costs.describe_swap(self.swap_points, self.swap_yearly_pct, symbol.triple_swap_day),
            f"{costs.describe_commission(terms, self.commission_pct)}. Slippage: {terms.slippage} points",
            f"Leverage: 1:{terms.leverage:g}, stop-out at {terms.stop_out_pct:g}%"
            + (", hedging" if terms.account == "hedging" else ""),
            self.conversion.description,
            None if self.synthetic else f"Clock: {self.clock.description}",
            self.detail_source and f"Stops and targets: settled on the bars of {self.detail_source}",
        )
        return tuple(line for line in lines if line)


def build_market(
    bars: Bars,
    symbol: Symbol,
    terms: Terms,
    *,
    rate: Rate | None = None,
    detail: Bars | None = None,
    synthetic: bool = False,
) -> Market:
    symbol = fitted(symbol, bars)
    clock = read_clock(bars)
    converted = conversion(bars, symbol, terms.currency, clock, rate)
    tape = quotes(bars, symbol)
    set_spreads(tape, costs.spreads(bars, symbol, terms, clock))
    tape["swap_nights"] = costs.swap_nights(symbol, clock)
    tape["rate"] = converted.rates
    fine = attach_detail(tape, bars, detail, symbol, terms) if detail else np.zeros(0, QUOTE)
    check_sizes(tape, fine, symbol, terms)
    return Market(bars, symbol, terms, clock, converted, tape, fine, detail.source if detail else None, synthetic)


def at_recorded_spread(market: Market) -> Market:
    """Return the same market at the file's own spread, and without finer bars."""
    terms, tape = market.terms.model_copy(update={"spread": "recorded"}), market.tape.copy()
    set_spreads(tape, costs.spreads(market.bars, market.symbol, terms, market.clock))
    tape["fine_count"] = 0
    return replace(market, terms=terms, tape=tape, detail_source=None)


def check_single(market: Market, work: str) -> None:
    """Refuse a basket, for work that takes one symbol."""
    if market.is_basket:
        raise TradesimError(f"{work} takes one symbol: give one file.")
