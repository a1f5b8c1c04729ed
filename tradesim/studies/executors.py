"""Where a study's jobs run. A job carries all that it needs and returns all that it made: it touches no disk."""

import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from typing import Any, Self

from tradesim.errors import TradesimError
from tradesim.progress import SILENT, Progress
from tradesim.workspace.container import Arrays

MAX_JOBS = 256
PROCESS_DIED = "its process died more than once, perhaps for want of memory"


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
            with redirect_stdout(sys.stderr):  # A user's code may print, and standard output is the report's.
                return self.work(progress)
        except TradesimError as error:
            return Failure(str(error))
        except Exception as error:  # One job's fault must not sink the others.
            return Failure(f"{type(error).__name__}: {error}")


Results = Generator[tuple[Job, Outcome | Failure], None, None]


class Executor:
    """This one runs one job after another, here. Inside a ``with`` block, others keep their workers between runs."""

    def run(self, jobs: Sequence[Job], progress: Progress) -> Results:
        """Every job once, in the order in which they finish."""
        for job in jobs:
            yield job, job.run(progress)

    def close(self) -> None:
        """End all unfinished work."""

    def __enter__(self) -> Self:
        self._is_kept = True
        return self

    def __exit__(self, *_: object) -> None:
        self._is_kept = False
        self.close()

    _is_kept = False


class Processes(Executor):
    """Local processes that share the cores evenly. Each is a pool of its own, so one that dies takes only its job."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._context = multiprocessing.get_context("spawn")
        self._idle: queue.LifoQueue[ProcessPoolExecutor] = queue.LifoQueue()
        self._lifeline, self._held_end = self._context.Pipe(duplex=False)

    def run(self, jobs: Sequence[Job], progress: Progress) -> Results:
        count, is_finished = max(min(self._count, len(jobs)), 1), False
        threads = max(_cores() // (self._count if self._is_kept else count), 1)
        waiters = ThreadPoolExecutor(count)
        try:
            for future in as_completed([waiters.submit(self._run_on_a_worker, job, threads) for job in jobs]):
                yield future.result()
            is_finished = True
        finally:
            waiters.shutdown(wait=False, cancel_futures=True)
            if not (is_finished and self._is_kept):
                self._held_end.close()
                waiters.shutdown()
                self.close()

    def _run_on_a_worker(self, job: Job, threads: int) -> tuple[Job, Outcome | Failure]:
        """A second try, since a process may be killed through no fault of its job."""
        for _ in range(2):
            if self._held_end.closed:
                break
            try:
                worker = self._idle.get_nowait()
            except queue.Empty:
                worker = ProcessPoolExecutor(1, self._context, _start_worker, (self._lifeline, threads))
            try:
                outcome = worker.submit(job.run).result()
            except BrokenProcessPool:
                worker.shutdown()
                continue
            except Exception as error:  # Jobs catch their own, so this one could not be pickled.
                outcome = Failure(f"it cannot be sent to another process: {error}")
            self._idle.put(worker)
            return job, outcome
        return job, Failure(PROCESS_DIED)

    def close(self) -> None:
        self._held_end.close()
        while not self._idle.empty():
            self._idle.get().shutdown()
        self._lifeline.close()
        self._lifeline, self._held_end = self._context.Pipe(duplex=False)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker(lifeline: Connection, threads: int) -> None:
    """End with the study, however that ends, and leave Ctrl-C to it."""

    def end_with_the_study() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["OMP_NUM_THREADS"] = str(threads)  # torch reads it when a job first imports it.
    if torch := sys.modules.get("torch"):  # A user's script, which each worker imports, may have done so already.
        torch.set_num_threads(threads)
    threading.Thread(target=end_with_the_study, daemon=True).start()


def local_executor(jobs: int) -> Executor:
    if not 1 <= jobs <= MAX_JOBS:
        raise TradesimError(f"--jobs must be from 1 to {MAX_JOBS}, not {jobs}.")
    return Executor() if jobs == 1 else Processes(jobs)
