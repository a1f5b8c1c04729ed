"""Running a study's jobs on the workers of a Dask scheduler."""

import logging
import pickle
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any

from tradesim.base.errors import TradesimError
from tradesim.base.progress import Progress
from tradesim.jobs.workers.executors import NOT_SENT, PROCESS_DIED, Executor, Failure, Job, JobResult, Results

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 120
"""How long a study waits for a cluster that has no worker."""
_POLL_SECONDS = 1
_RESUMES = "Finished jobs are kept, so the same command resumes."
_ONE_JOB_AT_A_TIME = threading.Lock()
"""torch's random numbers belong to the process, so jobs on a worker's threads would change each other's results."""


class Cluster(Executor):
    """Runs jobs on a Dask scheduler's workers."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise TradesimError("--cluster needs Dask. Install it with: pip install 'tradesim[cluster]'") from None
        if not address.strip():  # Dask would start a cluster of its own.
            raise TradesimError("--cluster needs a scheduler's address, such as tcp://127.0.0.1:8786.")
        self._dask: Any = distributed
        self._address = address
        self._client: Any = None
        self._alone_since: float | None = None

    @contextmanager
    def started(self, most_at_once: int) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError) as error:
            raise TradesimError(f"The Dask scheduler at {self._address} was lost. {_RESUMES}") from error
        finally:
            if self._client:
                with suppress(OSError, CancelledError):
                    self._client.close(timeout=CONNECT_SECONDS)

    def _connect(self) -> Any:
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # It logs tracebacks for a lost scheduler.
        try:
            return self._dask.Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise TradesimError(
                f"Cannot reach a Dask scheduler at {self._address}: {str(error).rstrip('.')}. Start one with "
                "`dask scheduler`, and give the address that it prints."
            ) from error

    def run(self, jobs: Sequence[Job], progress: Progress) -> Results:
        waiting, sent = deque(jobs), dict[Future[Any], Job]()
        while waiting or sent:
            # Each job carries its bars, so no more are sent than the workers can take.
            for _ in range(min(self._room(progress) - len(sent), len(waiting))):
                job = waiting.popleft()
                try:
                    packed = pickle.dumps(job)
                except Exception as error:
                    yield job, Failure(f"{NOT_SENT}: {error}")
                    continue
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    sent[self._client.get_executor(pure=False).submit(run_packed, packed, version("tradesim"))] = job
            for future in wait(sent, _POLL_SECONDS, FIRST_COMPLETED).done:
                yield sent.pop(future), self._outcome(future)

    def _room(self, progress: Progress) -> int:
        """Return how many jobs the cluster can take at once, or give up on one that has long had no worker."""
        self._client = self._client or self._connect()
        if self._client.status != "running":
            raise ConnectionError
        if threads := sum(self._client.nthreads().values()):
            self._alone_since = None
        elif self._alone_since is None:
            self._alone_since = time.monotonic()
            progress.say(f"The Dask scheduler has no worker. Waiting up to {NO_WORKER_SECONDS} seconds for one.")
        elif time.monotonic() - self._alone_since > NO_WORKER_SECONDS:
            raise TradesimError(f"The Dask scheduler at {self._address} has no worker. {_RESUMES}")
        return threads or 1

    def _outcome(self, future: Future[Any]) -> JobResult | Failure:
        try:
            outcome: JobResult | Failure = future.result()
        except self._dask.KilledWorker:
            return Failure(PROCESS_DIED)
        except OSError, CancelledError:
            raise
        except Exception as error:
            return Failure(f"the cluster cannot run it. Is tradesim installed there? {type(error).__name__}: {error}")
        return outcome


def run_packed(packed: bytes, sender_version: str) -> JobResult | Failure:
    """Run a job on a worker. It stays bytes until then, so that the scheduler imports no torch and no user's code."""
    if (own := version("tradesim")) != sender_version:
        return Failure(f"its worker has tradesim {own}, and the study has {sender_version}. Install the same on both")
    with _ONE_JOB_AT_A_TIME:
        job: Job = pickle.loads(packed)
        return job.run()
