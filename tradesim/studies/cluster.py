"""Running a study's jobs on the workers of a Dask scheduler."""

import logging
import pickle
import threading
import time
import uuid
import warnings
from collections import deque
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from tradesim.errors import TradesimError
from tradesim.progress import Progress
from tradesim.studies.executors import PROCESS_DIED, Executor, Failure, Job, Outcome, Results

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 120
"""How long a study waits for a cluster that has no worker."""
_POLL_SECONDS = 1
_RESUMES = "Finished jobs are kept, so the same command resumes."
_ONE_JOB_AT_A_TIME = threading.Lock()
"""torch's random numbers belong to the process, so jobs on a worker's threads would change each other's results."""


class Cluster(Executor):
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

    def run(self, jobs: Sequence[Job], progress: Progress) -> Results:
        is_finished = False
        try:
            self._client = self._client or self._connect()
            yield from self._results(jobs, progress)
            is_finished = True
        except (OSError, CancelledError) as error:
            raise TradesimError(f"The Dask scheduler at {self._address} was lost. {_RESUMES}") from error
        finally:
            if not (is_finished and self._is_kept):
                self.close()

    def _connect(self) -> Any:
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # It logs tracebacks for a lost scheduler.
        try:
            return self._dask.Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise TradesimError(
                f"Cannot reach a Dask scheduler at {self._address}: {str(error).rstrip('.')}. Start one with "
                "`dask scheduler`, and give the address that it prints."
            ) from error

    def _results(self, jobs: Sequence[Job], progress: Progress) -> Results:
        """Each job carries its bars, so only a few more are sent than the workers can take."""
        waiting, sent, alone_since = deque(jobs), dict[Any, Job](), None
        any_done = threading.Event()
        while waiting or sent:
            if self._client.status != "running":
                raise ConnectionError
            workers = self._client.nthreads()
            if workers:
                alone_since = None
            elif alone_since is None:
                alone_since = time.monotonic()
                progress.say(f"The Dask scheduler has no worker. Waiting up to {NO_WORKER_SECONDS} seconds for one.")
            elif time.monotonic() - alone_since > NO_WORKER_SECONDS:
                raise TradesimError(f"The Dask scheduler at {self._address} has no worker. {_RESUMES}")
            while waiting and len(sent) < max(sum(workers.values()), 1):
                job = waiting.popleft()
                try:
                    packed = pickle.dumps(job)
                except Exception as error:
                    yield job, Failure(f"it cannot be sent to another process: {error}")
                else:
                    sent[future := self._submit(packed)] = job
                    future.add_done_callback(lambda _: any_done.set())
            if sent:
                any_done.wait(_POLL_SECONDS)
            any_done.clear()
            for future in [future for future in sent if future.status not in ("pending", "lost")]:
                yield sent.pop(future), self._outcome(future)

    def _submit(self, packed: bytes) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(run_packed, packed, version("tradesim"), key=f"tradesim-{uuid.uuid4().hex}")

    def _outcome(self, future: Any) -> Outcome | Failure:
        if future.status == "cancelled":
            raise CancelledError
        try:
            outcome: Outcome | Failure = future.result()
        except self._dask.KilledWorker:
            return Failure(PROCESS_DIED)
        except (OSError, CancelledError):
            raise
        except Exception as error:
            return Failure(f"the cluster cannot run it. Is tradesim installed there? {type(error).__name__}: {error}")
        return outcome

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(OSError, CancelledError):
                client.close(timeout=CONNECT_SECONDS)


def run_packed(packed: bytes, sender_version: str) -> Outcome | Failure:
    """The job stays bytes until it is here, so that the scheduler imports neither torch nor a user's code."""
    if (own := version("tradesim")) != sender_version:
        return Failure(f"its worker has tradesim {own}, and the study has {sender_version}. Install the same on both")
    with _ONE_JOB_AT_A_TIME:
        job: Job = pickle.loads(packed)
        return job.run()
