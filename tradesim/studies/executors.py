"""Where a study's jobs run. A job carries all that it needs and returns all that it made: it touches no disk."""

import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from typing import Any, Protocol

from tradesim.errors import TradesimError
from tradesim.progress import SILENT, Progress
from tradesim.workspace.container import Arrays

MAX_JOBS = 256


@dataclass(frozen=True, eq=False)
class Outcome:
    values: dict[str, Any]
    """JSON values."""
    arrays: Arrays = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    cause: str


@dataclass(frozen=True, eq=False)
class Job:
    name: str
    """For people: ``seed 3``."""
    id: str
    """The same for any two jobs that must have the same outcome."""
    work: Callable[[Progress], Outcome]
    """It must survive pickling: a ``functools.partial`` of a module's function does."""

    def run(self, progress: Progress = SILENT) -> Outcome | Failure:
        try:
            return self.work(progress)
        except TradesimError as error:
            return Failure(str(error))
        except Exception as error:  # One job's fault must not sink the others.
            return Failure(f"{type(error).__name__}: {error}")


class Executor(Protocol):
    def run(self, jobs: Sequence[Job], progress: Progress) -> Iterator[tuple[Job, Outcome | Failure]]:
        """Every job once, in the order in which they finish."""


class InProcess:
    """One job after another, here."""

    def run(self, jobs: Sequence[Job], progress: Progress) -> Iterator[tuple[Job, Outcome | Failure]]:
        for job in jobs:
            yield job, job.run(progress)


@dataclass(frozen=True)
class Processes:
    """Local processes that share the cores evenly. Each is a pool of its own, so one that dies takes only its job."""

    count: int

    def run(self, jobs: Sequence[Job], progress: Progress) -> Iterator[tuple[Job, Outcome | Failure]]:
        count = max(min(self.count, len(jobs)), 1)
        context = multiprocessing.get_context("spawn")
        lifeline, held_end = context.Pipe(duplex=False)
        start_up = (lifeline, max(_cores() // count, 1))
        idle: queue.SimpleQueue[ProcessPoolExecutor] = queue.SimpleQueue()

        def new_worker() -> ProcessPoolExecutor:
            return ProcessPoolExecutor(1, context, _start_worker, start_up)

        def run_on_a_worker(job: Job) -> tuple[Job, Outcome | Failure]:
            worker = idle.get()
            try:
                return job, worker.submit(job.run).result()
            except BrokenProcessPool:
                worker = new_worker()
                return job, Failure("its process died, perhaps for want of memory")
            finally:
                idle.put(worker)

        for _ in range(count):
            idle.put(new_worker())
        waiters = ThreadPoolExecutor(count)
        try:
            for future in as_completed([waiters.submit(run_on_a_worker, job) for job in jobs]):
                yield future.result()
        finally:
            waiters.shutdown(wait=False, cancel_futures=True)
            held_end.close()
            waiters.shutdown()
            while not idle.empty():
                idle.get().shutdown()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker(lifeline: Connection, threads: int) -> None:
    """End with the study, however that ends, and leave Ctrl-C to it."""

    def end_with_the_study() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["OMP_NUM_THREADS"] = str(threads)  # torch reads it when a job first imports it.
    threading.Thread(target=end_with_the_study, daemon=True).start()


def local_executor(jobs: int) -> Executor:
    if not 1 <= jobs <= MAX_JOBS:
        raise TradesimError(f"--jobs must be from 1 to {MAX_JOBS}, not {jobs}.")
    return InProcess() if jobs == 1 else Processes(jobs)
