"""Where networks run, and with which random numbers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from tradesim.errors import TradesimError

CPU = torch.device("cpu")
_LARGE_WEIGHTS = 100_000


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
def tuned_for(network: torch.nn.Module, *, exact: bool = False) -> Iterator[None]:
    """Set the CPU's arithmetic to suit a network's size.

    A small one gets one thread: more gain it nothing, and stall it when other work shares the cores. A large one
    multiplies in bfloat16 where the processor has it, unless ``exact``, as anything that is scored must be.
    """
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    threads, precision = torch.get_num_threads(), matmul.fp32_precision
    is_small = sum(weight.numel() for weight in network.parameters()) < _LARGE_WEIGHTS
    torch.set_num_threads(1 if is_small else threads)
    matmul.fp32_precision = "bf16" if not (is_small or exact) and torch.cpu._is_avx512_bf16_supported() else "ieee"
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        matmul.fp32_precision = precision
