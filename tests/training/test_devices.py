"""Choosing a device on machines whose GPUs are made up."""

import pytest
import torch

from tradesim.base.errors import TradesimError
from tradesim.base.progress import Progress
from tradesim.jobs.workers import gpus
from tradesim.training import devices


class Heard(Progress):
    def __init__(self):
        self.notes = []

    def say(self, message):
        self.notes.append(message)


@pytest.fixture
def machine(monkeypatch):
    def with_gpus(*works):
        def try_out(device):
            if not works[device.index]:
                raise RuntimeError("CUDA error: no kernel image is available\nAdvice on debugging.")

        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(works))
        monkeypatch.setattr(devices, "_try_out", try_out)

    return with_gpus


def test_auto_leaves_a_gpu_without_kernels_for_the_cpu_and_says_so(machine):
    machine(False)
    heard = Heard()
    assert devices.find_device("auto", heard) == devices.CPU
    gpus.check_device("auto", heard, on_cluster=False)
    note = "Using the CPU, because this PyTorch cannot run on GPU 0 (CUDA error: no kernel image is available)."
    assert heard.notes == [note, note]


@pytest.mark.parametrize("name", ["cuda", "cuda:1"])
def test_a_named_gpu_that_does_not_work_is_refused(machine, name):
    machine(False, False)
    with pytest.raises(TradesimError, match=r"cannot run on GPU 1 .*--device cpu"):
        devices.find_device(name)


@pytest.mark.parametrize(
    ("works", "chosen"),
    [((True, True), "cuda:1"), ((True, False), "cuda:0"), ((False, False), "cpu")],
)
def test_a_studys_job_takes_its_own_gpu_or_the_next_that_works(machine, monkeypatch, works, chosen):
    machine(*works)
    monkeypatch.setattr(gpus, "_own_slot", lambda: (3, None))
    assert str(gpus.job_device("auto")) == chosen


@pytest.mark.skipif(torch.cuda.is_available(), reason="This machine's GPU may work")
def test_a_gpu_that_is_only_announced_fails_the_real_operation(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert devices.find_device("auto") == devices.CPU
