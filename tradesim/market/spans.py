"""From the dates that a user gives to the bars that a job runs on."""

import re
from datetime import UTC, date, datetime

from tradesim.base.errors import TradesimError
from tradesim.base.text import counted
from tradesim.data.bars import DAY, format_time
from tradesim.market.market import Market

Moment = str | date | None
"""A date, or a date and time, on the bars' own clock."""

TEST_SHARE = 0.2
LEAST_TRAINING_BARS = 200
_UNREMARKABLE_SHORTFALL = 5 * DAY
"""A weekend with holidays on both sides."""
_MOMENT = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)(?:[ T](\d\d?):(\d\d)(?::(\d\d))?)?|(\d{4})(\d\d)(\d\d)")


def parse_moment(moment: str | date, option: str) -> int:
    match = _MOMENT.fullmatch(str(moment).strip())
    try:
        year, month, day, hour, minute, second, *_ = [*map(int, filter(None, match.groups() if match else ())), 0, 0, 0]
        return int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp())
    except ValueError:
        raise TradesimError(
            f"{option} {moment} is not a date. Give the year first and no zone: 2023-06-01 or '2023.06.01 14:00'."
        ) from None


def dated_span(market: Market, start: Moment, end: Moment) -> range:
    """Return the bars from ``start`` up to but not including ``end``. Either may be open."""
    bars = market.bars
    start_time = None if start is None else parse_moment(start, "--from")
    end_time = None if end is None else parse_moment(end, "--to")
    if start_time is not None and end_time is not None and start_time >= end_time:
        raise TradesimError(f"The date range is empty: --from {start} is not before --to {end}, which is excluded.")
    span = range(
        0 if start_time is None else bars.index_at(start_time),
        len(bars) if end_time is None else bars.index_at(end_time),
    )
    if not span:
        asked = " ".join(f"{word} {moment}" for word, moment in (("from", start), ("before", end)) if moment)
        raise TradesimError(
            f"There are no bars {asked} in {bars.source}, which runs from {format_time(bars.time[0])} to "
            f"{format_time(bars.time[-1])}."
        )
    return span


def split_for_test(span: range) -> tuple[range, range]:
    """Return the bars for training and the last fifth, for the test."""
    training_bars = len(span) - round(len(span) * TEST_SHARE)
    return span[:training_bars], span[training_bars:]


def training_span(market: Market, start: Moment, end: Moment) -> range:
    """Return the bars between the dates, or with none, those that a test with no dates leaves alone."""
    span = dated_span(market, start, end)
    return split_for_test(span)[0] if start is None and end is None else span


def warmed_up(market: Market, span: range, first_bar: int, least_bars: int, job: str) -> range:
    """Return ``span`` less the bars before ``first_bar``, which the indicators need, provided that enough are left."""
    usable = range(max(span.start, first_bar), span.stop)
    if len(usable) < least_bars:
        warm_up = f" after the file's first {first_bar}, which warm the indicators up" if span.start < first_bar else ""
        raise TradesimError(
            f"Too few bars: {job} needs at least {least_bars:,}, and this span of {market.bars.source} has "
            f"{counted(len(usable), 'bar')}{warm_up}. Widen --from and --to, or bring more history."
        )
    market.check(usable)
    return usable


def span_to_test(market: Market, start: Moment, end: Moment) -> range:
    """Return the bars between the dates, or with no ``start`` the last fifth of them."""
    asked = dated_span(market, start, end)
    return split_for_test(asked)[1] if start is None else asked


def shortfalls(market: Market, span: range, start: Moment, end: Moment) -> list[str]:
    """Say so when the test covers clearly less than the dates asked for."""
    first_time, end_time = int(market.bars.time[span.start]), market.end_time(span)
    slack, notes = _UNREMARKABLE_SHORTFALL + market.bars.timeframe_seconds, []
    if start is not None and first_time - parse_moment(start, "--from") > slack:
        notes.append(f"The test starts at {format_time(first_time)}, not at {start}, for want of earlier bars.")
    if end is not None and parse_moment(end, "--to") - end_time > slack:
        notes.append(f"The test ends at {format_time(end_time)}, not at {end}, for want of later bars.")
    return notes
