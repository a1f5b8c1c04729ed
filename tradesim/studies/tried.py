"""The workspace's memory of tunings: what each tried on which bars, and what it picked."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from tradesim.market.bars import format_time
from tradesim.market.market import Market
from tradesim.results import Backtest
from tradesim.workspace.cards import JobCard, job_shelf
from tradesim.workspace.folder import Workspace
from tradesim.workspace.results import other_trials

TUNING = "tuning"
"""How the id of a tuning's record begins."""


def remember(
    workspace: Workspace,
    market: Market,
    validation: range,
    tuning_id: str,
    name: str,
    trial_ids: Iterable[str] = (),
    picked: Iterable[Mapping[str, object]] = (),
) -> None:
    """Add to a tuning's record. Nothing is ever taken from it, so a shorter second run hides no trial."""
    shelf = job_shelf(workspace)
    with workspace.locked():
        entry = shelf.find(tuning_id)
        before = shelf.card(entry).values if entry else {"trials": [], "picked": []}
        values = {
            "first_time": int(market.bars.time[validation.start]),
            "end_time": market.end_time(validation),
            "trials": sorted({*before["trials"], *trial_ids}),
            "picked": [*before["picked"], *(one for one in picked if one not in before["picked"])],
        }
        shelf.add(market.name, tuning_id, JobCard(name=f"the record of tuning {name}", values=values), {})


def trials_on(workspace: Workspace, market: Market, span: range) -> set[str]:
    """The ids of all trials that were scored on any of these bars, at whatever timeframe or costs."""
    first_time, end_time = int(market.bars.time[span.start]), market.end_time(span)
    records = _records(workspace, market)
    overlapping = (one for one in records if one["first_time"] < end_time and one["end_time"] > first_time)
    return {trial for one in overlapping for trial in one["trials"]}


def tuned_until(workspace: Workspace, market: Market, settings: Mapping[str, object]) -> int | None:
    """When the bars end on which a tuning picked these settings, if one did. A test before then is in-sample."""
    plain = json.loads(json.dumps(dict(settings), default=repr))
    ends: list[int] = [
        one["end_time"]
        for one in _records(workspace, market)
        for values in one["picked"]
        if all(name in plain and plain[name] == value for name, value in values.items())
    ]
    return max(ends, default=None)


def among_trials(workspace: Workspace, market: Market, tested: Backtest, settings: Mapping[str, object]) -> Backtest:
    """With what the workspace knows: the tests and tunings on these bars, and whether one picked ``settings``."""
    time = tested.run.time
    span = market.span_between(int(time[0]), int(time[-1]) + 1)
    tested = replace(tested, other_trials=other_trials(workspace, tested) + len(trials_on(workspace, market, span)))
    tuned_to = tuned_until(workspace, market, settings)
    if tuned_to is None or time[0] >= tuned_to:
        return tested
    note = f"A tuning picked these settings on the bars before {format_time(tuned_to)}. Test on later ones."
    return replace(tested, in_sample=True, notes=(note, *tested.notes))


def _records(workspace: Workspace, market: Market) -> list[dict[str, Any]]:
    shelf = job_shelf(workspace)
    with workspace.unchanging():
        entries = [entry for entry in shelf.entries() if entry.market.rpartition("-")[0] == market.symbol.name]
        return [shelf.card(entry).values for entry in entries if entry.id.startswith(TUNING)]
