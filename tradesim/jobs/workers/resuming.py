"""Running a study's jobs, and keeping each finished one so that an interrupted study resumes."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import NamedTuple

from tradesim.base.errors import LookAhead, TradesimError
from tradesim.base.progress import Progress
from tradesim.base.text import counted
from tradesim.jobs.workers.executors import Executor, Failure, Job, JobResult, Results, local_executor
from tradesim.market.market import Market
from tradesim.workspace.cards import JobCard, job_shelf
from tradesim.workspace.container import DamagedFileError
from tradesim.workspace.fingerprints import comparable_costs, costs_digest
from tradesim.workspace.folder import Workspace

STALE = "Stored jobs disagree with what the same code does now, so they are all run again."


class Finished(NamedTuple):
    outcomes: dict[str, JobResult]
    """By job name, in the jobs' own order."""
    failures: dict[str, str]


def job_id(study: str, market: Market, end_bar: int, *facts: object) -> str:
    """Return an id that changes with the bars before ``end_bar``, their costs, ``facts``, or tradesim itself."""
    inputs, parts = [version("tradesim"), market.name], market.parts(range(end_bar))
    inputs += [mark for one, span in parts for mark in (one.bars.digest(span), costs_digest(one, span))]
    text = json.dumps(
        [*inputs, comparable_costs(market), *(one.symbol.model_dump(mode="json") for one, _ in parts), *facts],
        sort_keys=True,
        default=repr,
    )
    return f"{study}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def find_executor(jobs: int, cluster: str | None) -> Executor:
    if cluster is None:
        return local_executor(jobs)
    if jobs != 1:
        raise TradesimError("Give either --jobs or --cluster. A cluster runs one job on each of its workers.")
    from tradesim.jobs.workers.cluster import Cluster

    return Cluster(cluster)


def run_study(
    jobs: Sequence[Job],
    executor: Executor,
    workspace: Workspace,
    market: Market,
    progress: Progress,
    are_sound: Callable[[dict[str, JobResult]], bool] = lambda _: True,
) -> Finished:
    """Run the jobs that are not stored yet, or all if the stored ones are not sound. At least one must succeed."""
    outcomes, failures = stored_outcomes(jobs, workspace, market), {}
    if outcomes and not are_sound(outcomes):
        progress.say(STALE)
        outcomes = {}
    if outcomes:
        progress.say(f"{len(outcomes):,} of {counted(len(jobs), 'job')} had finished before, and are not run again.")

    progress.advance("Jobs", len(outcomes), len(jobs))
    left = [job for job in jobs if job.name not in outcomes]
    with executor.started(len(left)):
        for job, outcome in run_and_store(left, executor, workspace, market, progress):
            if isinstance(outcome, Failure):
                failures[job.name] = outcome.cause
                progress.say(f"The job for {job.name} failed: {outcome.cause}")
            else:
                outcomes[job.name] = outcome
            progress.advance("Jobs", len(outcomes) + len(failures), len(jobs))
    if not outcomes:
        raise TradesimError(f"Every job failed. The first, {jobs[0].name}: {failures[jobs[0].name]}")
    return Finished(
        {job.name: outcomes[job.name] for job in jobs if job.name in outcomes},
        {job.name: failures[job.name] for job in jobs if job.name in failures},
    )


def stored_outcomes(jobs: Sequence[Job], workspace: Workspace, market: Market) -> dict[str, JobResult]:
    """Return stored results by job name. Taking the lock also shows early that the workspace can be written."""
    shelf, outcomes = job_shelf(workspace), {}
    with workspace.locked():
        stored = {entry.id: entry for entry in shelf.entries(market.name, tuple(job.id for job in jobs))}
        for job in jobs:
            if job.id in stored:
                with suppress(DamagedFileError):  # It runs again.
                    card, arrays = shelf.read(stored[job.id])
                    outcomes[job.name] = JobResult(card.values, arrays)
    return outcomes


def run_and_store(
    jobs: Sequence[Job],
    executor: Executor,
    workspace: Workspace,
    market: Market,
    progress: Progress,
    *,
    stores: bool = True,
) -> Results:
    """Run jobs, and store their results. A failure is not stored, so the same study tries that job again."""
    for job, outcome in executor.run(jobs, progress):
        if stores and isinstance(outcome, JobResult) and outcome.held is None:
            job_shelf(workspace).add(market.name, job.id, JobCard(name=job.name, values=outcome.values), outcome.arrays)
        elif isinstance(outcome, Failure) and outcome.reads_the_future:
            raise LookAhead(outcome.cause)
        yield job, outcome
