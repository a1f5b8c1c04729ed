"""Against a real scheduler and two workers, which this file starts on the loopback address."""

import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from study_tools import FOLLOWER, TINY, planted, raising, squared, wait_for, written

from fixtures.small import refusal
from tradesim.base.errors import TradesimError
from tradesim.base.progress import SILENT, Progress
from tradesim.jobs.traders.cerebro import CerebroTrader
from tradesim.jobs.tune.job import tune
from tradesim.jobs.walk_forward.job import walk_forward
from tradesim.jobs.workers import cluster as clustering
from tradesim.jobs.workers.cluster import Cluster, run_packed
from tradesim.jobs.workers.executors import Failure, Job
from tradesim.reports.walk_forward import walk_forward_json

distributed = pytest.importorskip("distributed")

OWN_AGENT = """
import torch
from tradesim.training.own_agent import OwnAgent

class Imitator(OwnAgent):
    def __init__(self, settings):
        super().__init__(settings)
        self.layer = torch.nn.Linear(self.observation_size, 6)

    def act(self, observation, explore):
        return self.layer(observation).sigmoid()

    def loss(self, steps):
        return (self.act(steps.observation, False) - steps.action).square().mean()

def body(bars):
    return (bars.close - bars.open).abs()
"""


class Dask:
    def __init__(self, folder):
        self._folder, self.processes = folder, []
        self._start("scheduler", "--port=0", "--scheduler-file=scheduler.json")
        file = folder / "scheduler.json"
        self.address = json.loads(
            wait_for(lambda: file.exists() and file.read_text().endswith("}") and file.read_text())
        )["address"]

    def _start(self, *arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host=127.0.0.1",
            "--no-dashboard",
            "--dashboard-address=127.0.0.1:0",
        ]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, Path(__file__).parents[:2]))}
        self.processes.append(subprocess.Popen(command, cwd=self._folder, env=environment, stderr=subprocess.DEVNULL))

    def add_workers(self, count):
        for _ in range(count):
            self._start("worker", self.address, "--nthreads=1", "--no-nanny", "--local-directory=.")
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    cluster = Dask(tmp_path_factory.mktemp("dask"))
    try:
        cluster.add_workers(2)
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture
def empty_dask(tmp_path):
    cluster = Dask(tmp_path)
    yield cluster
    cluster.stop()


def ends(dask, jobs, progress=SILENT):
    with (cluster := Cluster(dask.address)).started(len(jobs)):
        return list(cluster.run(jobs, progress))


def test_a_failed_job_is_named_and_the_others_finish(dask):
    jobs = [Job("bad", "", raising), *(Job(str(number), "", partial(squared, number)) for number in range(4))]
    found = {job.name: end for job, end in ends(dask, jobs)}
    assert found.pop("bad") == Failure("KeyError: 'no such thing'")
    assert {name: end.values["square"] for name, end in found.items()} == {"0": 0, "1": 1, "2": 4, "3": 9}


def test_a_strategy_and_the_modules_beside_it_travel_with_the_job(dask, tmp_path):
    chosen = []
    for units in (10_000, -10_000):
        written(tmp_path / "mine", f"UNITS = {units}", "study_size.py")
        name = written(tmp_path / "mine", f"import study_size\n{FOLLOWER.replace('10_000', 'study_size.UNITS')}")
        (trader := CerebroTrader(name, {})).check({})
        work = partial(trader.fit, planted(), range(900), [{"side": -1}, {"side": 1}], 0)
        shutil.rmtree(tmp_path / "mine")
        chosen += [end.values["chosen"] for _, end in ends(dask, [Job("", "", work)] * 2)]
    assert chosen == [{"side": 1}] * 2 + [{"side": -1}] * 2


def test_an_agent_and_its_feature_travel_with_the_job(dask, tmp_path):
    class Deleting(Progress):
        def advance(self, *_):
            shutil.rmtree(tmp_path / "mine", ignore_errors=True)

    name = written(tmp_path / "mine", OWN_AGENT, "agent.py")
    study = partial(walk_forward, planted(), name, settings=TINY | {"extra_features": f"{name}:body"}, folds=1, seeds=2)
    local = study(workspace=tmp_path / "local")
    assert walk_forward_json(study(cluster=dask.address, progress=Deleting())) == walk_forward_json(local)
    assert len(local.backtest.run.deals)


def test_a_tuning_equals_the_local_one(dask, tmp_path):
    study = partial(tune, planted(), strategy="ma-cross", vary={"fast": "2..40"}, trials=12, batch=5)
    assert study(cluster=dask.address).trials == study(workspace=tmp_path / "local").trials


def test_results_equal_the_local_ones_when_a_worker_is_killed_midway(dask, tmp_path):
    class Killing(Progress):
        def advance(self, task, done, total, status=""):
            if (task, done) == ("Jobs", 2):
                dask.processes[-1].kill()

    study = partial(walk_forward, planted(), "bac", settings=TINY, folds=3, seeds=2)
    remote = study(cluster=dask.address, progress=Killing())
    assert dask.processes[-1].wait(60) != 0
    assert not remote.failures
    assert walk_forward_json(remote) == walk_forward_json(study(workspace=tmp_path / "local"))


def test_a_scheduler_that_has_no_worker_or_is_lost_is_an_error(empty_dask, monkeypatch):
    class Killing(Progress):
        def say(self, message):
            empty_dask.stop()

    jobs = [Job("", "", raising)]
    with monkeypatch.context() as patch:
        patch.setattr(clustering, "NO_WORKER_SECONDS", 0)
        with pytest.raises(TradesimError, match="has no worker"):
            ends(empty_dask, jobs)
    monkeypatch.setattr(clustering, "CONNECT_SECONDS", 2)
    with pytest.raises(TradesimError, match="was lost"):
        ends(empty_dask, jobs, Killing())


def test_an_unreachable_scheduler_and_a_missing_extra_are_clear_errors(monkeypatch):
    monkeypatch.setattr(clustering, "CONNECT_SECONDS", 0.5)
    command = ("tune", "--strategy=ma-cross", "--vary=fast=2,3", "--cluster")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert "Cannot reach a Dask scheduler" in refusal(*command, f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert "needs a scheduler's address" in refusal(*command, "")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "tradesim[cluster]" in refusal(*command, "anything")


def test_a_worker_with_another_version_refuses_the_job():
    assert "the study has 0.0.1" in run_packed(pickle.dumps(Job("", "", raising)), "0.0.1").cause
