"""What only a GPU can show. The learning check on it is in tests/agents/test_learning.py."""

import numpy as np
import pytest
import torch

import tradesim
from support.learning import BRIEF, brief_trainer, finished, flat_weights, needs_gpu, planted_market, trained
from tradesim.account.lineup import Lineup
from tradesim.agents.gaussians import Gaussian
from tradesim.training.devices import CPU, seeded
from tradesim.training.inputs import Inputs
from tradesim.training.memory import Memory
from tradesim.training.updating import cuda_graph

GPU = torch.device("cuda", 0)
pytestmark = [needs_gpu, pytest.mark.parametrize("agent", ["bac", "smac"])]


def test_an_update_has_the_gradients_that_it_has_on_the_cpu(agent, monkeypatch):
    def draw(self, *count):
        return self.mean + (0.5 * self.log_variance).exp() * torch.randn(*count, *self.mean.shape).to(self.mean.device)

    # The two devices have different random numbers, so both get the CPU's.
    randint = torch.randint
    monkeypatch.setattr(Gaussian, "draw", draw)
    monkeypatch.setattr(torch, "randint", lambda *args, device=CPU: randint(*args).to(device))
    trainer = trained(agent)

    def gradients(device):
        learner = brief_trainer(agent).learner
        learner.load_state_dict(trainer.learner.state_dict())
        learner.to(device)
        inputs = Inputs(Lineup(planted_market(), trainer.learning), trainer.interface, device)
        memory = Memory(inputs, trainer._rewards, trainer._own_passes)
        with seeded(CPU, 0):
            learner.begin_round(memory)
            learner.update(memory.sample(BRIEF["batch_size"]), learner.make_optimiser())
        return {name: weight.grad.cpu() for name, weight in learner.named_parameters() if weight.grad is not None}

    torch.testing.assert_close(gradients(GPU), gradients(CPU), rtol=1e-2, atol=1e-4)


def test_the_graph_is_used_and_learns_as_eager_updates_do(agent, caplog):
    graphed, eager = (finished(brief_trainer(agent, device=GPU), capture) for capture in (cuda_graph, None))
    assert graphed.updater.capture is cuda_graph, caplog.messages
    np.testing.assert_allclose(flat_weights(graphed.learner), flat_weights(eager.learner), atol=1e-4)


def test_learning_survives_a_capture_that_cuda_refuses(agent, caplog):
    def waiting_for_the_host(update, optimiser, device):
        return cuda_graph(lambda: (update(), torch.ones(1, device=device).item()), optimiser, device)

    survivor, eager = (finished(brief_trainer(agent, device=GPU), capture) for capture in (waiting_for_the_host, None))
    assert "without a CUDA graph" in caplog.text
    np.testing.assert_allclose(flat_weights(survivor.learner), flat_weights(eager.learner), atol=1e-4)


@pytest.mark.parametrize(("first", "second"), [(GPU, CPU), (CPU, GPU)])
def test_a_training_goes_on_on_the_other_device(agent, first, second):
    begun, resumed = brief_trainer(agent, device=first), brief_trainer(agent, device=second)
    list(begun.run_round())
    resumed.restore(begun.state(), begun.rounds_done, begun.checkpoints)
    assert np.array_equal(flat_weights(resumed.learner), flat_weights(begun.learner))
    assert finished(resumed, resumed.updater.capture).learner.updates == BRIEF["rounds"] * BRIEF["round_updates"]


@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_model_trained_on_one_device_plays_on_the_other(agent, first, second):
    market = planted_market()
    assert tradesim.collect(market, 3, agent=agent, device=first).player == "random"
    model = tradesim.train(market, agent, settings=BRIEF, device=first)
    assert tradesim.collect(market, 3, agent=agent, device=second).player == model.id
    assert tradesim.backtest(market, agent=agent, device=second).backtest.model.id == model.id
