"""Where networks run, and with which random numbers."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from tradesim.base.errors import TradesimError
from tradesim.base.progress import SILENT, Progress

CPU = torch.device("cpu")
_LARGE_WEIGHTS = 100_000
_CPU_PRODUCTS = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]


def find_device(name: str, progress: Progress = SILENT, *, first_gpu: int = 0) -> torch.device:
    """Return the device that ``--device`` names. A GPU counts only if a small operation works on it.

    ``auto`` and ``cuda`` take the first such GPU, going round from ``first_gpu``. With none, ``auto`` takes the CPU.
    """
    name = name.lower()
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return CPU
    match = re.fullmatch(r"auto|cuda(?::(\d{1,3}))?", name)
    if not match:
        raise TradesimError(f"Unknown device {name!r}. Choose auto, cpu, cuda or cuda:N.")
    count = torch.cuda.device_count()
    cause = f"PyTorch finds {count} CUDA GPUs" if torch.version.cuda else "this PyTorch is a build without CUDA"
    for index in ((first_gpu + step) % count for step in range(count)):
        if match[1] and index != int(match[1]):
            continue
        gpu = torch.device("cuda", index)
        try:
            _try_out(gpu)
        except Exception as error:  # Drivers and builds fail in many ways.
            first_line = str(error).strip().partition("\n")[0].rstrip(".")
            cause = f"this PyTorch cannot run on GPU {index} ({first_line})"
        else:
            return gpu
    if name != "auto":
        raise TradesimError(f"--device {name} needs a GPU, but {cause}. Use --device cpu or auto.")
    progress.say(f"Using the CPU, because {cause}.")
    return CPU


def _try_out(device: torch.device) -> None:
    """Run one small operation. ``cuda.is_available`` is true even for a card that this build has no kernels for."""
    torch.ones(2, device=device).sum().item()


def forked_random(device: torch.device) -> AbstractContextManager[None]:
    """Fork torch's random numbers, which afterwards go on as if none had been drawn."""
    return torch.random.fork_rng([device] if device.type == "cuda" else [])


@contextmanager
def seeded(device: torch.device, *seeds: int) -> Iterator[None]:
    """Draw torch's random numbers from ``seeds`` alone, and leave the caller's own stream as it was."""
    seed = int(np.random.SeedSequence([len(seeds), *seeds]).generate_state(1)[0])
    with forked_random(device):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index or 0].manual_seed(seed)
        yield


@contextmanager
def products(*, bfloat16: bool) -> Iterator[None]:
    """Set whether a CPU that has bfloat16 rounds the factors of matrix products to it. Sums stay in float32."""
    precision = _CPU_PRODUCTS.fp32_precision
    _CPU_PRODUCTS.fp32_precision = "bf16" if bfloat16 and torch.cpu._is_avx512_bf16_supported() else "ieee"
    try:
        yield
    finally:
        _CPU_PRODUCTS.fp32_precision = precision


def in_bfloat16() -> bool:
    """Tell whether ``products`` has allowed it here."""
    return bool(_CPU_PRODUCTS.fp32_precision == "bf16")


_thread_pools = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep numpy's products on one thread, or their sums would depend on how many cores a worker has."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@contextmanager
def tuned_for(network: torch.nn.Module, *, exact: bool = False) -> Iterator[None]:
    """Set the CPU's arithmetic to suit a network's size.

    A small one gets one thread: more gain it nothing, and stall it when other work shares the cores. A large one
    multiplies in bfloat16, unless ``exact``, as anything that is scored must be.
    """
    threads = torch.get_num_threads()
    is_small = sum(weight.numel() for weight in network.parameters()) < _LARGE_WEIGHTS
    torch.set_num_threads(1 if is_small else threads)
    try:
        with products(bfloat16=not (is_small or exact)):
            yield
    finally:
        torch.set_num_threads(threads)
