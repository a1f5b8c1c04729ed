"""Where a study's jobs run. A job carries all that it needs and returns all that it made: it touches no disk."""

import os
import pickle
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import Pipe, connection
from typing import Any

from tradesim.base.arrays import Arrays
from tradesim.base.errors import LookAhead, TradesimError
from tradesim.base.progress import SILENT, Progress

MAX_JOBS = 256
PROCESS_DIED = "its process died more than once, perhaps for want of memory"
NOT_SENT = "it cannot be sent to another process"


@dataclass(frozen=True, eq=False)
class JobResult:
    values: dict[str, Any]
    """JSON values."""
    arrays: Arrays = field(default_factory=dict)
    held: Any = None
    """Another library's object. A result that has one is not stored, since opening it would run code."""


@dataclass(frozen=True)
class Failure:
    cause: str
    reads_the_future: bool = False
    """It ends the study: a search would go on to pick a trial in which the check missed the same fault."""


@dataclass(frozen=True, eq=False)
class Job:
    name: str
    """For people: ``seed 3``."""
    id: str
    """The same for any two jobs that must have the same outcome."""
    work: Callable[[Progress], JobResult]

    def run(self, progress: Progress = SILENT) -> JobResult | Failure:
        try:
            with redirect_stdout(sys.stderr):  # A user's code may print, and standard output is the report's.
                return self.work(progress)
        except TradesimError as error:
            return Failure(str(error), isinstance(error, LookAhead))
        except Exception as error:  # One job's fault must not sink the others.
            return Failure(f"{type(error).__name__}: {error}")

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel as bytes that are opened only by ``run``, so that code which fails to load fails only its job."""
        from tradesim.jobs.workers.sending import packed

        return Job, (self.name, self.id, partial(_run_packed, packed(self.work)))


def _run_packed(work: bytes, progress: Progress) -> Any:
    return pickle.loads(work)(progress)


Results = Generator[tuple[Job, JobResult | Failure]]


class Executor:
    """Runs one job after another, in this process."""

    @contextmanager
    def started(self, most_at_once: int) -> Iterator[None]:
        """Keep the workers between runs, and end them afterwards with all unfinished work."""
        yield

    def run(self, jobs: Sequence[Job], progress: Progress) -> Results:
        """Yield every job once with its end, in the order in which they finish."""
        for job in jobs:
            yield job, job.run(progress)


class Processes(Executor):
    """Runs jobs in local processes that share the cores evenly."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool: Any = None

    @contextmanager
    def started(self, most_at_once: int) -> Iterator[None]:
        import loky

        warnings.filterwarnings("ignore", "A worker stopped while")  # loky replaces one whose memory has grown.
        self._count = min(self._count, most_at_once) or 1
        threads = {"OMP_NUM_THREADS": str(max(loky.cpu_count() // self._count, 1))}
        lifeline, held_end = Pipe(duplex=False)
        self._new_pool = partial(
            loky.ProcessPoolExecutor, self._count, initializer=_end_with_the_study, initargs=(lifeline,), env=threads
        )
        self._pool = self._new_pool()
        with lifeline, held_end:
            try:
                yield
                self._pool.shutdown()
            finally:
                self._pool.shutdown(kill_workers=True)
                self._pool = None

    def run(self, jobs: Sequence[Job], progress: Progress) -> Results:
        if self._pool is None:
            with self.started(len(jobs)):
                return (yield from self.run(jobs, progress))
        while jobs:
            jobs = yield from self._until_a_process_dies(jobs)
            # Any job that had started may be the cause, so each of those gets two more tries, alone.
            for job in jobs[: self._count]:
                if (yield from self._until_a_process_dies([job])) and (yield from self._until_a_process_dies([job])):
                    yield job, Failure(PROCESS_DIED)
            jobs = jobs[self._count :]

    def _until_a_process_dies(self, jobs: Sequence[Job]) -> Generator[tuple[Job, JobResult | Failure], None, list[Job]]:
        """Yield the jobs that end, and return the others."""
        left = dict.fromkeys(jobs)
        with suppress(BrokenExecutor):
            sent = {self._pool.submit(job.run): job for job in jobs}
            for future in as_completed(sent):
                if not isinstance(error := future.exception(), BrokenExecutor):
                    del left[sent[future]]
                    yield sent[future], Failure(f"{NOT_SENT}: {_cause(error)}") if error else future.result()
        if left:
            self._pool.shutdown()
            self._pool = self._new_pool()
        return list(left)


def _end_with_the_study(lifeline: Any) -> None:
    """Make a worker end when the study does, even if that is killed, and leave Ctrl-C to the study."""

    def watch() -> None:
        connection.wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def local_executor(jobs: int) -> Executor:
    if not 1 <= jobs <= MAX_JOBS:
        raise TradesimError(f"--jobs must be from 1 to {MAX_JOBS}, not {jobs}.")
    return Executor() if jobs == 1 else Processes(jobs)


def _cause(error: BaseException) -> str:
    """Return the line of a worker pool's traceback that names the exception. Notes may follow it."""
    text = str(error.__cause__ or error).strip('\n"')
    return str((re.findall(r"^[\w.]+(?:Error|Exception): .*", text, re.MULTILINE) or [text])[-1])
