"""Where networks run, and with which random numbers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from tradesim.errors import TradesimError

CPU = torch.device("cpu")
_THREADED_WEIGHTS = 100_000


def find_device(name: str) -> torch.device:
    name = name.lower()
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return CPU
    match = re.fullmatch(r"auto|cuda(?::(\d{1,3}))?", name)
    if not match:
        raise TradesimError(f"Unknown device {name!r}. Choose auto, cpu, cuda or cuda:N.")
    index, count = int(match[1] or 0), torch.cuda.device_count()
    if index >= count:
        cause = f"PyTorch finds {count} CUDA GPUs" if torch.version.cuda else "this PyTorch is a build without CUDA"
        raise TradesimError(f"--device {name} needs a GPU, but {cause}. Use --device cpu or auto.")
    return torch.device("cuda", index)


@contextmanager
def seeded(device: torch.device, *seeds: int) -> Iterator[None]:
    """Draw torch's random numbers from ``seeds`` alone, and leave the caller's own stream as it was."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(int(np.random.SeedSequence([len(seeds), *seeds]).generate_state(1)[0]))
        yield


@contextmanager
def threads_for(network: torch.nn.Module) -> Iterator[None]:
    """Run a small network on one thread: more gain it nothing, and stall it when other work shares the cores."""
    threads = torch.get_num_threads()
    is_small = sum(weight.numel() for weight in network.parameters()) < _THREADED_WEIGHTS
    torch.set_num_threads(1 if is_small else threads)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
