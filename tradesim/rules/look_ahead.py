"""Refusing a rule that reads the future."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tradesim.account.actions import POSITION
from tradesim.account.lineup import Lineup
from tradesim.base.arrays import Floats
from tradesim.base.errors import LookAhead
from tradesim.base.opened_files import noting_reads, standing_in
from tradesim.base.plugins import data_files, loaded_afresh
from tradesim.data.bars import format_time
from tradesim.engines.withholding import BarFile
from tradesim.features.look_ahead import check_plausible, check_unchanged_by_later_bars
from tradesim.rules.sharing import View
from tradesim.rules.signals import Rule

_CHECKED_SYMBOLS, _CHECKED_BARS, _FEWEST_CUTS, _FILE_CUTS = 3, 3_000_000, 24, 8
_NO_SIGNAL = 2.718
"""In place of NaN: a number that no rule gives."""


def check_rule(rule: Rule, lineup: Lineup, parameters: Mapping[str, object]) -> None:
    """Raise ``LookAhead`` if later bars change what a rule wants, or if it foretells the moves too well."""
    if rule.is_built_in:  # The tests hold these to the same check.
        return
    name = f"The rule {rule.name}"
    for view in sorted(rule.views(lineup), key=lambda one: -one.count)[:_CHECKED_SYMBOLS]:
        files: set[str] = set()
        with noting_reads(files):
            wishes = rule.wishes(view, parameters)

        def shortened(count: int, view: View = view) -> Floats:
            return _by_bar(rule.wishes(View(view.market, count), parameters))

        most_cuts = max(_CHECKED_BARS // wishes[POSITION].size, _FEWEST_CUTS)
        check_unchanged_by_later_bars(name, shortened, _by_bar(wishes), view.market.bars, most_cuts)
        bar_files = [BarFile.read(path, view.market.members[0]) for path in data_files(rule.function, files)]
        _check_files(rule, view, parameters, [file for file in bar_files if file], _by_bar(wishes))
        if not view.market.synthetic:
            for place, member in enumerate(view.market.members[:_CHECKED_SYMBOLS]):
                own = range(1, len(view.market.own_bars(member, range(view.count))))
                rows = np.searchsorted(view.market.bars.time, member.bars.time[: own.stop])
                check_plausible(name, wishes[POSITION, rows, place], member.bars, own)


def _by_bar(wishes: Floats) -> Floats:
    """Return one number for each bar that changes with any of its wishes. For one plain position, it is that."""
    if wishes.shape[::2] == (1, 1):
        return wishes[POSITION, :, 0]
    weights = np.random.default_rng(0).uniform(1, 2, wishes.shape[::2])
    weights[POSITION] *= 1_000  # Distances are counted in points, and must not drown the position.
    mixed: Floats = np.einsum("nbs,ns->b", np.nan_to_num(wishes, nan=_NO_SIGNAL), weights)
    return mixed


def _check_files(rule: Rule, view: View, parameters: Mapping[str, object], files: list[BarFile], true: Floats) -> None:
    """Run the rule again with made-up later prices in the files of bars that it reads by itself."""
    time, changes = view.market.bars.time, np.flatnonzero(np.diff(np.nan_to_num(true, nan=_NO_SIGNAL))[:-1]) + 2
    for count in np.random.default_rng(0).permutation(changes)[: _FILE_CUTS if files else 0].tolist():
        contents = {file.path: file.known_to(int(time[count]), 1.0) for file in files}
        with standing_in(contents), loaded_afresh(rule.function) as fresh:
            other = _by_bar(replace(rule, function=fresh).wishes(View(view.market, view.count), parameters))
        if not np.allclose(other[:count], true[:count], equal_nan=True):
            raise LookAhead(
                f"The rule {rule.name} reads the future: what it wants up to {format_time(time[count - 1])} changes "
                f"with the later bars of {files[0].path.name}, which it reads by itself."
            )
