import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest
from study_tools import dying, raising, squared, wait_for

from tradesim.base.progress import SILENT
from tradesim.jobs.workers import gpus
from tradesim.jobs.workers.executors import NOT_SENT, PROCESS_DIED, Failure, Job, local_executor

_ENVIRONMENT = {"PYTHONPATH": os.pathsep.join(map(str, Path(__file__).parents[:2]))}
_STUDY = """
import sys
from functools import partial
from study_tools import endless
from tradesim.base.progress import SILENT
from tradesim.jobs.workers.executors import Job, local_executor
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    list(local_executor(2).run([Job(str(n), str(n), partial(endless, sys.argv[1])) for n in range(5)], SILENT))
except KeyboardInterrupt:
    pass
"""


def ends(executor, **works):
    return {job.name: end for job, end in executor.run([Job(name, name, work) for name, work in works.items()], SILENT)}


def test_faults_and_deaths_take_only_their_own_job(tmp_path, capfd):
    before = set(multiprocessing.active_children())
    found = ends(
        local_executor(2),
        always=partial(dying, None),
        once=partial(dying, tmp_path / "died"),
        raising=raising,
        locked=partial(squared, threading.Lock()),
        fine=partial(squared, 3),
    )
    assert (found["always"], found["raising"]) == (Failure(PROCESS_DIED), Failure("KeyError: 'no such thing'"))
    assert found["locked"] == Failure(f"{NOT_SENT}: TypeError: cannot pickle '_thread.lock' object")
    assert (found["once"].values["survived"], found["fine"].values["square"]) == (True, 9)
    assert set(multiprocessing.active_children()) == before
    assert capfd.readouterr().out == ""


def test_workers_are_kept_between_runs_and_then_ended():
    before = set(multiprocessing.active_children())
    with (executor := local_executor(2)).started(1):
        pids = {ends(executor, one=partial(squared, 1))["one"].values["pid"] for _ in range(3)}
    assert len(pids - {os.getpid()}) == 1
    assert set(multiprocessing.active_children()) == before


@pytest.mark.skipif(sys.platform == "win32", reason="It signals a process group.")
@pytest.mark.parametrize("ending", ["Ctrl-C", "kill"])
def test_no_process_outlives_a_study(tmp_path, ending):
    command = [sys.executable, "-c", _STUDY, tmp_path]
    environment = os.environ | _ENVIRONMENT
    study = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True)
    wait_for(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
    if ending == "Ctrl-C":
        os.killpg(study.pid, signal.SIGINT)
    else:
        study.kill()
    # The pipe closes only when every process that inherited it has ended.
    assert "Traceback" not in study.communicate(timeout=120)[1]
    assert len(list(tmp_path.glob("*.pid"))) == 2


def test_each_process_takes_the_lowest_free_gpu(tmp_path):
    first, second = gpus.take_slot(tmp_path), gpus.take_slot(tmp_path)
    first[1].release()
    assert (first[0], second[0], gpus.take_slot(tmp_path)[0]) == (0, 1, 0)


_SCRIPT = """
import backtrader as bt
import torch
import tradesim
from study_tools import planted
from tradesim.base.progress import SILENT
from tradesim.jobs.workers.executors import Job, JobResult, local_executor

torch.set_num_threads(5)

class Move(bt.Indicator):
    lines, params = ("move",), {"lag": 1}
    def __init__(self):
        self.l.move = (self.data.close - self.data.open)(1 - self.p.lag)

class Follower(bt.Strategy):
    params = {"lag": 1, "units": 10_000}
    def __init__(self):
        self.move = Move(self.data, lag=self.p.lag).move
    def next(self):
        self.order_target_size(target=self.p.units * (1 if self.move[0] > 0 else -1))

with (executor := local_executor(2)).started(2):
    jobs = [Job(name, name, lambda _: JobResult({"threads": torch.get_num_threads()})) for name in "ab"]
    print([outcome.values["threads"] for _, outcome in executor.run(jobs, SILENT)])
here, there = (tradesim.tune(planted(), strategy=Follower, vary={"lag": "1..3"}, jobs=jobs).trials for jobs in (1, 2))
print(here == there, len({trial.score for trial in there}))
"""


def test_a_script_with_no_main_guard_sends_its_own_classes_and_its_workers_share_the_cores(tmp_path):
    (tmp_path / "study.py").write_text(_SCRIPT)
    command, environment = [sys.executable, tmp_path / "study.py"], _ENVIRONMENT | {"LOKY_MAX_CPU_COUNT": "2"}
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["[1, 1]", "True 3"]
