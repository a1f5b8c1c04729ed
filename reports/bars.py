"""What a file of bars holds, for the terminal and as JSON."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tradesim.base.text import counted, printable
from tradesim.data.bars import DAY, HOUR, MINUTE, WEEK, Bars, format_time, week_start
from tradesim.data.clock import Clock
from tradesim.data.timeframes import bar_steps
from tradesim.data.trading_week import ROLLOVER
from tradesim.reports.chart import draw_curve
from tradesim.reports.document import Document, Section, Widget
from tradesim.reports.figures.trades import as_dates
from tradesim.reports.report import Report, data_frame
from tradesim.reports.widgets import Curve, curves_widget
from tradesim.reports.wording import Sections, moment

if TYPE_CHECKING:
    import pandas

MOST_REMARKS = 20


@dataclass(frozen=True, eq=False)
class BarSummary(Report):
    """What was read from a file of bars."""

    bars: Bars
    clock: Clock

    @property
    def prices(self) -> pandas.DataFrame:
        columns = {name: getattr(self.bars, name) for name in ("open", "high", "low", "close", "volume")}
        return data_frame({"time": as_dates(self.bars.time), **columns}).set_index("time")

    def to_dict(self) -> dict[str, Any]:
        return bars_json(self.bars, self.clock)

    def document(self) -> Document:
        return _document(self.bars, self.clock)

    def __repr__(self) -> str:
        return printable(f"<BarSummary: {counted(len(self.bars), f'{self.bars.timeframe} bar')} of {self.bars.source}>")


class Gaps(NamedTuple):
    """Places where a bar does not follow straight on from the one before."""

    weekends: int
    others: int
    longest_seconds: int
    """Of the others."""
    longest_after: int | None
    """The opening time of the bar before that one."""


def find_gaps(bars: Bars, clock: Clock) -> Gaps:
    missing = bar_steps(bars.time) - bars.timeframe_seconds
    before = np.flatnonzero(missing > 0)
    last, following = bars.time[before], bars.time[before + 1]
    spans_saturday_noon = following > week_start(last) + WEEK - DAY // 2
    weekend = spans_saturday_noon & (missing[before] < 4 * DAY) & (not clock.round_the_clock)
    others = before[~weekend]
    if not len(others):
        return Gaps(len(before), 0, 0, None)
    longest = others[missing[others].argmax()]
    return Gaps(int(weekend.sum()), len(others), int(missing[longest]), int(bars.time[longest]))


def spreads_by_hour(bars: Bars) -> dict[int, float]:
    """Return the mean recorded spread, as a price difference, in each hour of the file's clock."""
    if bars.spread is None or bars.timeframe_seconds >= DAY:
        return {}
    hour = bars.time % DAY // HOUR
    counts, sums = np.bincount(hour), np.bincount(hour, bars.spread)
    return {int(each): float(sums[each] / counts[each]) for each in np.flatnonzero(counts)}


def bars_json(bars: Bars, clock: Clock) -> dict[str, object]:
    def bar(index: int) -> dict[str, object]:
        columns = {"open": bars.open, "high": bars.high, "low": bars.low, "close": bars.close, "volume": bars.volume}
        return {
            "time": format_time(bars.time[index]),
            **{name: float(column[index]) for name, column in columns.items()},
            "spread": None if bars.spread is None else float(bars.spread[index]),
            "utc_time": None if bars.utc_time is None else format_time(bars.utc_time[index]),
            "new_york_time": format_time(clock.new_york_time[index]),
        }

    gaps = find_gaps(bars, clock)
    return {
        "source": bars.source,
        "symbol": bars.symbol,
        "bars": len(bars),
        "timeframe": bars.timeframe,
        "first": bar(0),
        "last": bar(-1),
        "digits": bars.digits,
        "has_volume": bool(bars.volume.any()),
        "clock": {
            "description": clock.description,
            "inferred": clock.inferred,
            "round_the_clock": clock.round_the_clock,
        },
        "gaps": {"weekends": gaps.weekends, "others": gaps.others, "longest_seconds": gaps.longest_seconds},
        "mean_spread_by_hour": {f"{hour:02}": round(spread, 10) for hour, spread in spreads_by_hour(bars).items()},
        "repairs": _repairs(bars),
        "remarks": [
            {"text": remark.text, "first": format_time(remark.first_time), "last": format_time(remark.last_time)}
            for remark in bars.remarks
            if not remark.repaired
        ],
        "digest": bars.digest(range(len(bars))),
    }


def _document(bars: Bars, clock: Clock) -> Document:
    """Describe what was read, a chart of it, and what to beware of."""
    grid = "on no grid, as adjusted prices are" if bars.digits is None else counted(bars.digits, "digit")
    facts: Sections = {
        "Symbol": [] if bars.symbol else ["not in the file or its name; a test will need --symbol"],
        "Clock": [clock.description, "trades through weekends" if clock.round_the_clock else ""],
        "Prices": [f"{_price(bars, bars.low.min())} to {_price(bars, bars.high.max())}, {grid}"],
        "Volume": [f"median {np.median(bars.volume):,.6g} a bar" if bars.volume.any() else "none"],
        "Spread": [_spread_line(bars)],
        "Gaps": [_gaps_line(find_gaps(bars, clock))],
        "Repairs": _first_few(_repairs(bars)) or ["none needed"],
    }
    decimals = max(0, 2 - math.floor(math.log10(np.ptp(bars.close) or 1))) if bars.digits is None else bars.digits
    close = curves_widget([Curve("Close", bars.time, bars.close, decimals=decimals)])
    sections = [
        Section("", sentences=facts),
        Section(
            "Close", widget=replace(close, in_characters=partial(draw_curve, bars.time, bars.close, decimals=decimals))
        ),
        *_spreads(bars, clock),
        Section("", sentences={"Beware": _first_few([remark.text for remark in bars.remarks if not remark.repaired])}),
    ]
    subject = f"{counted(len(bars), 'bar')} of {bars.source}, {moment(bars.time[0])} to {moment(bars.time[-1])}"
    return Document(f"{bars.symbol or 'Unnamed symbol'} {bars.timeframe}", [subject], sections=sections)


def _repairs(bars: Bars) -> list[str]:
    return [*bars.repairs, *(remark.text for remark in bars.remarks if remark.repaired)]


def _first_few(texts: list[str]) -> list[str]:
    more = len(texts) - MOST_REMARKS
    return texts if more <= 0 else [*texts[:MOST_REMARKS], f"... and {more:,} more, which --json lists."]


def _spreads(bars: Bars, clock: Clock) -> list[Section]:
    by_hour = spreads_by_hour(bars)
    if not any(by_hour.values()):
        return []
    at_rollover = (ROLLOVER - clock.new_york_time) % DAY < bars.timeframe_seconds
    rollover_hour = np.bincount(bars.time[at_rollover] % DAY // HOUR).argmax() if at_rollover.any() else None
    sizes = {
        f"{hour:02}{'R' if hour == rollover_hour else ' '}": _spread(bars, spread) for hour, spread in by_hour.items()
    }

    def in_characters(width: int, ascii_only: bool) -> list[str]:
        block, widest, room = "#" if ascii_only else "█", max(by_hour.values()), max(map(len, sizes.values()))
        cells = [
            f"{hour} {size:>{room}} {block * round(8 * spread / widest):<8}"
            for (hour, size), spread in zip(sizes.items(), by_hour.values(), strict=True)
        ]
        height = math.ceil(len(cells) / min(4, max(1, (width + 2) // (len(cells[0]) + 2))))
        return ["  ".join(cells[row::height]) for row in range(height)]

    data = {"x": list(sizes), "y": [float(size.replace(",", "")) for size in sizes.values()]}
    title = "Mean spread by hour" if bars.digits is None else "Mean spread by hour, in points"
    marked = "" if rollover_hour is None else " (R: the usual rollover)"
    return [Section(title + marked, widget=Widget("columns", lambda: data, in_characters=in_characters))]


def _price(bars: Bars, price: float) -> str:
    return f"{price:.7g}" if bars.digits is None else f"{price:.{bars.digits}f}"


def _spread(bars: Bars, spread: float) -> str:
    return f"{spread:.3g}" if bars.digits is None else f"{spread * 10**bars.digits:,.1f}"


def _spread_line(bars: Bars) -> str:
    if bars.spread is None:
        return "not recorded"
    unit = "" if bars.digits is None else f" points of {_price(bars, 10.0**-bars.digits)}"
    zero = f"; 0 on {np.mean(bars.spread == 0):.1%} of the bars" if not bars.spread.all() else ""
    median, widest = (_spread(bars, float(size)).removesuffix(".0") for size in np.quantile(bars.spread, [0.5, 1]))
    return f"median {median}, at most {widest}{unit}{zero}"


def _gaps_line(gaps: Gaps) -> str:
    parts = [counted(gaps.weekends, "weekend")] if gaps.weekends else []
    if gaps.longest_after is not None:
        units = ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"))
        size, unit = next((each for each in units if gaps.longest_seconds >= each[0]), (1, "second"))
        longest = f"{counted(round(gaps.longest_seconds / size), unit)} after {moment(gaps.longest_after)}"
        parts.append(f"{counted(gaps.others, 'other gap' if parts else 'gap')} (the longest: {longest})")
    return " and ".join(parts) or "none"
