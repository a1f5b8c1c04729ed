"""Running a learner's updates: eagerly, or on a GPU as a CUDA graph that has first matched the eager ones."""

import logging
from collections.abc import Callable, Iterator
from functools import cache

import torch
from torch import Tensor
from torch.optim import Optimizer

from tradesim.training.agent import Learner
from tradesim.training.devices import forked_random
from tradesim.training.memory import Memory

Update = Callable[[], None]
Capture = Callable[[Update, Optimizer, torch.device], Update]
"""Records an update and returns its replay. It may run the update any number of times on the way."""

_log = logging.getLogger(__name__)  # It reaches standard error from Python and from a study's workers too.
_TRIAL_UPDATES = 3
"""More than one, so that a graph which draws the same random numbers every time is caught."""
_STEP_TOLERANCE, _ROUNDING = 1e-2, 1e-6


class Updater:
    def __init__(self, learner: Learner, device: torch.device) -> None:
        self.optimiser = learner.make_optimiser()
        self.capture: Capture | None = cuda_graph if device.type == "cuda" and learner.capturable else None
        self._learner, self._device = learner, device

    def updates(self, memory: Memory, batch_size: int) -> Iterator[None]:
        """Yield after each update.

        Each ``next`` learns from one minibatch. A graph is tied to one memory, so every call captures anew.
        """

        def eager() -> None:
            self._learner.update(memory.sample(batch_size), self.optimiser)

        self._learner.begin_round(memory)
        eager()  # The first makes the optimiser's state, which must not be made inside a graph.
        yield
        update = eager
        if self.capture:
            try:
                update = self._checked_replay(eager, self.capture)
            except Exception as error:  # Whatever went wrong, the eager update still works.
                self.capture = None
                cause = str(error).partition("\n")[0].rstrip(".")
                _log.warning("Learning goes on without a CUDA graph, and so more slowly: %s.", cause)
        while True:
            update()
            yield

    def _checked_replay(self, eager: Update, capture: Capture) -> Update:
        """Return a replay that matches the eager update.

        Whether this succeeds or not, the learner and the random numbers are left as they were.
        """
        moments = [value for values in self.optimiser.state.values() for value in values.values()]
        state: list[Tensor] = [*self._learner.state_dict().values(), *moments]
        before = [tensor.clone() for tensor in state]

        def rewind() -> None:
            for tensor, saved in zip(state, before, strict=True):
                tensor.copy_(saved)

        def trial(update: Update) -> list[Tensor]:
            rewind()
            with forked_random(self._device):
                for _ in range(_TRIAL_UPDATES):
                    update()
            return [tensor.clone() for tensor in state]

        try:
            expected = trial(eager)
            with forked_random(self._device):
                replay = capture(eager, self.optimiser, self._device)
            if not all(map(_agree, before, expected, trial(replay), strict=False)):
                raise RuntimeError("its updates differ from the eager ones")
        finally:
            rewind()
        return replay


def _agree(before: Tensor, expected: Tensor, found: Tensor) -> bool:
    """Compare two updates against their change, since weights move so little that doing nothing would look close."""
    miss, change, size = (part.double().square().sum().sqrt() for part in (found - expected, expected - before, before))
    return bool(miss <= _STEP_TOLERANCE * change + _ROUNDING * size)


def cuda_graph(update: Update, optimiser: Optimizer, device: torch.device) -> Update:
    generator, stream = torch.cuda.default_generators[device.index or 0], _capture_stream(device)
    spare_generator, graph = generator.clone_state(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize(device)
    # torch.cuda.graph does not put the stream back when a capture fails, but the outer context does.
    with torch.cuda.device(device), torch.cuda.stream(stream):
        update()  # Libraries set themselves up on first use of a stream, which cannot be captured.
        try:
            _mark_capturable(optimiser, True)
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                update()
        except Exception:
            generator.graphsafe_set_state(spare_generator)  # A failed capture can leave it refusing to draw.
            raise
        finally:
            _mark_capturable(optimiser, False)
            torch.cuda.synchronize(device)
    return graph.replay


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    """Return the device's one stream for capturing, since every new one holds a cuBLAS workspace for good."""
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]


def _mark_capturable(optimiser: Optimizer, capturable: bool) -> None:
    """Mark an optimiser for capture.

    A fused optimiser works alike either way, but refuses a capture without the mark and warns outside one.
    """
    for group in optimiser.param_groups:
        group["capturable"] = capturable
