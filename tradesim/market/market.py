"""A market: bars, the symbol's terms and the account's costs, ready to trade on."""

from dataclasses import dataclass

import numpy as np

from tradesim.account.layout import QUOTE
from tradesim.arrays import Records
from tradesim.errors import TradesimError
from tradesim.market import costs
from tradesim.market.bars import Bars, format_time
from tradesim.market.clock import Clock, read_clock
from tradesim.market.conversion import Conversion, Rate, check_rates, conversion
from tradesim.market.symbols import Symbol
from tradesim.market.tape import attach_detail, quotes, set_spreads
from tradesim.market.terms import Terms
from tradesim.text import counted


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

    @property
    def name(self) -> str:
        """What models and passes belong to, such as ``EURUSD-H1``."""
        return f"{self.symbol.name}-{self.bars.timeframe}"

    @property
    def swap_points(self) -> tuple[float, float]:
        return self.terms.swap or (self.symbol.swap_long_points, self.symbol.swap_short_points)

    def end_time(self, span: range) -> int:
        """When the last bar of ``span`` closes."""
        return int(self.bars.time[span.stop - 1]) + self.bars.timeframe_seconds

    def span_between(self, start_time: int, end_time: int) -> range:
        return range(self.bars.index_at(start_time), self.bars.index_at(end_time))

    def check(self, span: range) -> None:
        """Refuse a span that the conversion rates or the finer bars do not serve."""
        check_rates(self.conversion, self.bars, span)
        if self.detail_source and not self.tape["fine_count"][span.start : span.stop].any():
            raise TradesimError(
                f"No bar from {format_time(self.bars.time[span.start])} to {format_time(self.end_time(span))} is "
                f"made up by the bars of {self.detail_source}. --detail needs the same span, broker and clock as --data."
            )

    def notes(self, span: range) -> list[str]:
        """What a reader should know about these bars."""
        start, end = self.bars.time[span.start], self.end_time(span)
        notes = [remark.text for remark in self.bars.remarks if remark.first_time < end and remark.last_time >= start]
        notes += [f"{self.bars.source}: {repair}" for repair in self.bars.repairs]
        unsettled = int((self.tape["fine_count"][span.start : span.stop] == 0).sum())
        if self.detail_source and unsettled:
            notes.append(
                f"{self.detail_source} lacks or contradicts {counted(unsettled, 'bar')}, played without detail."
            )
        return notes

    def costs(self) -> dict[str, object]:
        """Every assumption that shapes the money, as JSON values."""
        symbol = self.symbol
        return self.terms.model_dump(mode="json") | {
            "swap": list(self.swap_points),
            "triple_swap_day": symbol.triple_swap_day,
            "typical_spread": symbol.spread_points,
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
        swap_long, swap_short = self.swap_points
        triple = "" if symbol.triple_swap_day == "none" else f", triple on {symbol.triple_swap_day.title()}"
        lines = (
            costs.describe_spread(self.bars, symbol, terms, self.clock)
            + f" (a point is {symbol.point:.{symbol.digits}f})",
            f"Swap: {swap_long:g} points a night long, {swap_short:g} short{triple}"
            if swap_long or swap_short
            else "Swap: none",
            f"Commission: {terms.commission:g} {terms.currency} a lot each way. Slippage: {terms.slippage} points",
            f"Leverage: 1:{terms.leverage:g}, stop-out at {terms.stop_out_pct:g}%",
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
    if bars.spread is not None and bars.digits == symbol.digits + 1:
        symbol = symbol.with_extra_digit()  # A broker's own export: a point is what its terminal calls one.
    clock = read_clock(bars)
    converted = conversion(bars, symbol, terms.currency, clock, rate)
    tape = quotes(bars, symbol)
    set_spreads(tape, costs.spreads(bars, symbol, terms, clock))
    tape["swap_nights"] = costs.swap_nights(symbol, clock)
    tape["rate"] = converted.rates
    fine = attach_detail(tape, bars, detail, symbol, terms) if detail else np.zeros(0, QUOTE)
    return Market(bars, symbol, terms, clock, converted, tape, fine, detail.source if detail else None, synthetic)
