"""Putting rows in order of time, once each, on one clock."""

import numpy as np

from tradesim.base.arrays import Flags, Ints
from tradesim.base.text import counted
from tradesim.data.bars import HOUR, format_time
from tradesim.data.reading.rows import Rows
from tradesim.data.zones import Zone


def put_in_order(rows: Rows, zone: Zone | None) -> None:
    """Leave the rows strictly rising in time. ``zone`` is that of stamps which carry no offset."""
    earlier, later = _instants(rows)[:-1], _instants(rows)[1:]
    if np.count_nonzero(later < earlier) > np.count_nonzero(later > earlier):
        rows.keep(np.arange(len(rows))[::-1])
        rows.repairs.append(f"reversed {counted(len(rows), 'row')} that came newest first")
    if zone is not None and rows.utc_time is None:
        rows.utc_time = _in_utc(rows, zone)
    if (_instants(rows)[1:] <= _instants(rows)[:-1]).any():
        _drop_duplicates(rows)
        _sort(rows)
    if rows.utc_time is not None:
        _keep_rising(rows, rows.utc_time)


def _instants(rows: Rows) -> Ints:
    return rows.time if rows.utc_time is None else rows.utc_time


def _in_utc(rows: Rows, zone: Zone) -> Ints:
    if zone.place is None:
        return rows.time - zone.shift_seconds
    earliest, latest = zone.utc_readings(rows.time)
    if (skipped := earliest > latest).any():
        raise rows.error(
            skipped.argmax(),
            f"{format_time(rows.time[skipped.argmax()])} does not exist in {zone.name}, where the clocks went forward "
            "then. The file must be in another time zone.",
        )
    # In the hour that repeats, a time that has already come is its second coming.
    again = np.r_[False, rows.time[1:] <= np.maximum.accumulate(rows.time)[:-1]]
    return np.where(again, latest, earliest)


def _strays(instants: Ints) -> Flags:
    """Return the rows whose time does not lie between those of their neighbours, which are in order."""
    before, own, after = instants[:-2], instants[1:-1], instants[2:]
    return np.pad((before < after) & ((own < before) | (own > after)), 1)


def _drop_duplicates(rows: Rows) -> None:
    instants = _instants(rows)
    order = np.argsort(instants, kind="stable")
    pairs = np.flatnonzero(np.diff(instants[order]) == 0)
    first, second = order[pairs], order[pairs + 1]
    columns = [values for meaning, values in rows.values.items() if meaning != "adj_close"]
    differs = np.any([values[first] != values[second] for values in columns], axis=0)
    # Where downloads were joined, the earlier copy of a bar may be unfinished.
    volume, open_ = rows.values["volume"], rows.values["open"]
    prefer_second = (open_[second] == open_[first]) & (volume[second] > volume[first])
    prefer_second |= _strays(instants)[first]
    prefer_second &= ~np.isin(first, second) & ~np.isin(second, first)
    dropped, kept = np.where(prefer_second, first, second), np.where(prefer_second, second, first)
    twin = np.full(len(rows), -1)
    twin[dropped[differs]] = rows.table.lines[rows.index[kept[differs]]]
    exact = np.isin(np.arange(len(rows)), dropped) & (twin < 0)
    rows.drop(exact, "exact duplicate")
    twin = twin[~exact]

    def cause(at: int) -> str:
        time, hint = format_time(rows.time[at]), ""
        if len(pairs) > len(order) / 3:
            hint = ". Many times repeat: the file may hold several symbols, or have lost its times of day"
        elif rows.utc_time is None and time[5:7] in ("10", "11"):
            hint = ". If the clocks went back then, pass --timezone"
        return f"{time} is also on {rows.table.grid.row_noun} {twin[at]}, with other values{hint}"

    rows.drop_bad(twin >= 0, cause)


def _sort(rows: Rows) -> None:
    late = np.flatnonzero(np.diff(_instants(rows)) < 0) + 1
    if not len(late):
        return
    order = np.argsort(_instants(rows))
    open_, _, _, close = rows.prices()
    # Sorting mends files joined in the wrong order. Where it tears the prices apart instead, the dates are wrong.
    if abs(open_[order][1:] - close[order][:-1]).sum() > 1.5 * abs(open_[1:] - close[:-1]).sum():
        if (np.diff(_instants(rows)[~(strays := _strays(_instants(rows)))]) > 0).all():
            rows.drop_bad(strays, lambda at: f"{format_time(rows.time[at])} is out of order, yet the prices run on")
            return
        raise rows.error(
            late[0],
            f"{format_time(rows.time[late[0]])} is out of order after {format_time(rows.time[late[0] - 1])}, yet the "
            "prices run on. A date is mistyped, or days and months are swapped in some rows.",
        )
    rows.keep(order)
    rows.repairs.append(f"sorted rows that were out of order in {counted(len(late), 'place')}")


def _keep_rising(rows: Rows, utc_time: Ints) -> None:
    """Keep the times rising.

    Where the written times step back, stay on the earlier offset. The bars before that point never change.
    """
    offset = rows.time - utc_time
    if np.ptp(offset) > 2 * HOUR:
        rows.time = utc_time + offset[0]
        rows.repairs.append("put stamps from several time zones on the clock of the first")
    elif len(back := np.flatnonzero(np.diff(rows.time) <= 0)):
        last = back[0]
        rows.time = np.r_[rows.time[:last], utc_time[last:] + offset[last]]
        rows.repairs.append(f"kept to summer time after {format_time(rows.time[last])}, so that no hour comes twice")
