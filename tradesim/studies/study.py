"""Running a study's jobs, and keeping each finished one so that an interrupted study resumes."""

import hashlib
import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import NamedTuple

from tradesim.errors import TradesimError
from tradesim.market.market import Market
from tradesim.progress import Progress
from tradesim.replay.marks import comparable_costs, costs_digest
from tradesim.studies.executors import Executor, Failure, Job, Outcome
from tradesim.text import counted
from tradesim.workspace.cards import JobCard, job_shelf
from tradesim.workspace.folder import Workspace


class Finished(NamedTuple):
    outcomes: dict[str, Outcome]
    """By job name, in the jobs' own order."""
    failures: dict[str, str]


def job_id(study: str, market: Market, end_bar: int, *facts: object) -> str:
    """An id that changes with the bars before ``end_bar``, their costs, ``facts``, or tradesim itself."""
    span = range(end_bar)
    inputs = [version("tradesim"), market.name, market.bars.digest(span), costs_digest(market, span)]
    text = json.dumps([*inputs, comparable_costs(market), *facts], sort_keys=True)
    return f"{study}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def run_study(
    jobs: Sequence[Job], executor: Executor, workspace: Workspace, market: Market, progress: Progress
) -> Finished:
    """Run the jobs that are not stored yet. It is an error only if none succeeds."""
    shelf, outcomes, failures = job_shelf(workspace), {}, {}
    with workspace.locked():
        stored = {entry.id: entry for entry in shelf.entries(market.name)}
        for job in jobs:
            if job.id in stored:
                card, arrays = shelf.read(stored[job.id])
                outcomes[job.name] = Outcome(card.values, arrays)
    if outcomes:
        progress.say(f"{len(outcomes):,} of {counted(len(jobs), 'job')} had finished before, and are not run again.")

    progress.advance("Jobs", len(outcomes), len(jobs))
    for job, outcome in executor.run([job for job in jobs if job.name not in outcomes], progress):
        if isinstance(outcome, Failure):
            failures[job.name] = outcome.cause
            progress.say(f"The job for {job.name} failed: {outcome.cause}")
        else:
            shelf.add(market.name, job.id, JobCard(name=job.name, values=outcome.values), outcome.arrays)
            outcomes[job.name] = outcome
        progress.advance("Jobs", len(outcomes) + len(failures), len(jobs))
    if not outcomes:
        raise TradesimError(f"Every job failed. The first, {jobs[0].name}: {failures[jobs[0].name]}")
    return Finished(
        {job.name: outcomes[job.name] for job in jobs if job.name in outcomes},
        {job.name: failures[job.name] for job in jobs if job.name in failures},
    )
