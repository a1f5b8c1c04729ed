import multiprocessing
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from study_tools import dying, raising, squared, wait_for

from tradesim.progress import SILENT
from tradesim.studies import gpus
from tradesim.studies.executors import PROCESS_DIED, Failure, Job, local_executor

_STUDY = """
import sys
from functools import partial
from study_tools import endless
from tradesim.progress import SILENT
from tradesim.studies.executors import Job, local_executor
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
        local=lambda progress: None,
        fine=partial(squared, 3),
    )
    assert (found["always"], found["raising"]) == (Failure(PROCESS_DIED), Failure("KeyError: 'no such thing'"))
    assert "cannot be sent" in found["local"].cause
    assert (found["once"].values["survived"], found["fine"].values["square"]) == (True, 9)
    assert set(multiprocessing.active_children()) == before
    assert capfd.readouterr().out == ""


def test_workers_are_kept_between_runs_and_then_ended():
    before = set(multiprocessing.active_children())
    with local_executor(2) as executor:
        pids = {ends(executor, one=partial(squared, 1))["one"].values["pid"] for _ in range(3)}
    assert len(pids - {os.getpid()}) == 1
    assert set(multiprocessing.active_children()) == before


@pytest.mark.skipif(sys.platform == "win32", reason="It signals a process group.")
@pytest.mark.parametrize("ending", ["Ctrl-C", "kill"])
def test_no_process_outlives_a_study(tmp_path, ending):
    command = [sys.executable, "-c", _STUDY, tmp_path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, Path(__file__).parents[:2]))}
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


_SCRIPT_WITH_TORCH = """
import torch
from tradesim.progress import SILENT
from tradesim.studies.executors import Job, Outcome, local_executor

torch.set_num_threads(5)

def threads(progress):
    return Outcome({"threads": torch.get_num_threads()})

if __name__ == "__main__":
    import tradesim.studies.executors
    tradesim.studies.executors._cores = lambda: 2
    jobs = [Job(name, name, threads) for name in "ab"]
    print([outcome.values["threads"] for _, outcome in local_executor(2).run(jobs, SILENT)])
"""


def test_workers_share_the_cores_even_if_the_users_script_imports_torch(tmp_path):
    (tmp_path / "study.py").write_text(_SCRIPT_WITH_TORCH)
    done = subprocess.run([sys.executable, tmp_path / "study.py"], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[1, 1]"
