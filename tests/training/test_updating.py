"""The GPU's way of updating, as far as it can be tested without one."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from support.learning import BRIEF, brief_trainer, finished, flat_weights, planted_market, trained
from tradesim.account.lineup import Lineup
from tradesim.training.devices import CPU
from tradesim.training.inputs import Inputs
from tradesim.training.memory import Memory
from tradesim.training.updating import Updater, cuda_graph

VARIANTS = {
    "bac": ("bac", {}),
    "smac": ("smac", {"warm_up_updates": 9}),
    "smac with the paper's marginals": ("smac", {"marginal_q": True, "entropy_estimate": "nested"}),
    "nnm": ("smac", {"latent_node": False}),
}
variants = pytest.mark.parametrize(("agent", "settings"), VARIANTS.values(), ids=VARIANTS)


class Recorder(TorchDispatchMode):
    """Replays as a CUDA graph does: the same operations on the same memory, with none of the Python around them."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        if operation.namespace == "aten" and not operation.is_view:
            self.calls.append((operation, *tree_map_only(torch.Tensor, torch.detach, (args, kwargs or {}, result))))
        return result

    def replay(self):
        for operation, args, kwargs, result in self.calls:
            for kept, new in zip(tree_leaves(result), tree_leaves(operation(*args, **kwargs)), strict=True):
                if kept is not None and kept.data_ptr() != new.data_ptr():
                    kept.copy_(new)


def recording(update, optimiser, device):
    with Recorder() as recorder:
        update()
    return recorder.replay


def failing_midway(update, optimiser, device):
    update()
    raise RuntimeError("operation not permitted when stream is capturing\nA long hint follows.")


def doing_nothing(update, optimiser, device):
    return lambda: None


def repeating_its_random_numbers(update, optimiser, device):
    def replay():
        with torch.random.fork_rng([]):
            update()

    return replay


def spoiling_a_weight(update, optimiser, device):
    def replay():
        update()
        optimiser.param_groups[0]["params"][-1].data.view(-1)[0] = torch.nan

    return replay


@variants
def test_an_update_never_waits_for_the_host_or_mixes_devices(agent, settings):
    """Tensors on the meta device have no values, so reading one fails, as does meeting one on the CPU."""
    meta, trainer = torch.device("meta"), brief_trainer(agent, **settings)
    inputs = Inputs(Lineup(planted_market(), trainer.learning), trainer.interface, meta)
    memory, learner = Memory(inputs, trainer._rewards, trainer._collect()), trainer.learner.to(meta)
    updates = Updater(learner, meta).updates(memory, BRIEF["batch_size"])
    next(updates)
    next(updates)
    assert learner.actor.head.layers[0].weight.grad.is_meta


@variants
def test_replaying_the_recorded_operations_is_the_whole_update(agent, settings, caplog):
    """The warm-up ends and the rent rises between one capture and the next, so neither may be decided in Python."""
    replayed, eager = finished(brief_trainer(agent, **settings), recording), trained(agent, **settings)
    assert not caplog.messages
    assert replayed.learner.updates == BRIEF["rounds"] * BRIEF["round_updates"]
    np.testing.assert_allclose(flat_weights(replayed.learner), flat_weights(eager.learner), atol=2e-5)


@pytest.mark.parametrize("agent", ["bac", "smac"])
@pytest.mark.parametrize(
    ("capture", "cause"),
    [
        (failing_midway, "operation not permitted when stream is capturing"),
        (doing_nothing, "its updates differ from the eager ones"),
        (repeating_its_random_numbers, "its updates differ from the eager ones"),
        (spoiling_a_weight, "its updates differ from the eager ones"),
    ],
)
def test_a_faulty_graph_is_named_once_and_leaves_no_trace(agent, capture, cause, caplog):
    trainer = finished(brief_trainer(agent), capture)
    assert caplog.messages == [f"Learning goes on without a CUDA graph, and so more slowly: {cause}."]
    assert np.array_equal(flat_weights(trainer.learner), flat_weights(trained(agent).learner))


def test_only_built_in_agents_on_a_gpu_are_captured():
    """A user's agent may count in Python, which a graph would freeze and a short check might miss."""
    gpu, example = torch.device("cuda", 0), f"{Path(__file__).parents[2] / 'examples/own_agent.py'}:Greedy"
    assert Updater(brief_trainer("bac").learner, gpu).capture is cuda_graph
    assert Updater(brief_trainer("bac").learner, CPU).capture is None
    assert Updater(brief_trainer(example).learner, gpu).capture is None
