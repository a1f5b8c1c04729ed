"""Users' own agents: finding them, keeping them apart, and saying where they fail."""

import multiprocessing
import pickle
import re
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch

import tradesim
from fixtures.small import assignments, bars_file, printed, refusal
from support.learning import BRIEF, SPAN, flat_weights, planted_market, trained
from tradesim import TradesimError
from tradesim.agents import find_agent
from tradesim.training.collecting import fresh_passes
from tradesim.training.devices import CPU, seeded
from tradesim.workspace.cards import model_shelf
from tradesim.workspace.folder import Workspace

SOURCE = """\
import torch
from tradesim.training.own_agent import OwnAgent

class Mine(OwnAgent):
    class Settings(OwnAgent.Settings):
        width: int = 3

    def __init__(self, settings):
        super().__init__(settings)
        self.layer = torch.nn.Linear(self.observation_size, 6)

    def act(self, observation, explore):
        return self.layer(observation).sigmoid()

    def loss(self, steps):
        return (self.act(steps.observation, False) - steps.action).square().mean()
"""


def written(folder, old="", new=""):
    assert old in SOURCE
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(SOURCE.replace(old, new))
    return f"{folder / 'mine.py'}:Mine"


def test_namesakes_and_edits_get_models_of_their_own_but_a_comment_changes_nothing(tmp_path):
    common = ("backtest", "--data", bars_file(tmp_path), "--engine", "batch", *assignments())
    first = printed(*common, "--agent", written(tmp_path / "a"))["model"]["id"]
    assert printed(*common, "--agent", written(tmp_path / "a", "6)", "6)  # Six."))["model"]["id"] == first
    other = written(tmp_path / "b", ".square()", ".abs()")
    report = printed(*common, "--agent", other)
    assert report["model"]["id"] != first
    assert f"{first} was not used: it was trained with other code for Mine." in report["notes"]
    assert "another class of the same name" in refusal(*common[:3], "--model", first, "--agent", other)
    assert "Pass --agent FILE.py:Mine" in refusal(*common[:3], "--model", first)


def test_a_module_beside_the_agent_is_part_of_its_code(tmp_path):
    found = []
    for folder, width in ((tmp_path / "a", 4), (tmp_path / "a", 16), (tmp_path / "b", 100)):
        agent = written(folder, "width: int = 3", "import my_sizes as _sizes\n        width: int = _sizes.WIDTH")
        (folder / "my_sizes.py").write_text(f"WIDTH = {width}")
        found.append(find_agent(agent))
    assert len({kind.name for kind in found}) == 3
    assert [kind.settings("default", {}).width for kind in found] == [4, 16, 100]


def test_a_model_that_names_a_file_does_not_run_it(tmp_path):
    market, marker = planted_market(), tmp_path / "ran"
    (tmp_path / "named.py").write_text(f"open({str(marker)!r}, 'w').close()")
    tradesim.train(market, "bac", settings=BRIEF)
    shelf, named = model_shelf(Workspace()), f"{tmp_path / 'named.py'}:Thing"
    card, arrays = shelf.read(*shelf.entries())
    code = {"file": str(tmp_path / "named.py"), "name": "Thing", "digest": "0"}
    settings = ({"extra_features": [named]}, {"extra_features": [code]}, {"reward": named})
    for changes in ({"agent": named}, *({"settings": card.settings | one} for one in settings)):
        shelf.add(market.name, "bac-00000000", card.model_copy(update=changes), arrays)
        for asked in ({"model": "bac-00000000"}, {"agent": "bac"}):
            with pytest.raises(TradesimError):
                tradesim.backtest(market, **asked)
    assert not marker.exists()


def test_an_entry_point_is_found_by_its_name(tmp_path, monkeypatch):
    (tmp_path / "shipped_agent.py").write_text(SOURCE)
    (info := tmp_path / "shipped-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: shipped\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[tradesim.agents]\nshipped = shipped_agent:Mine\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert tradesim.train(planted_market(), "shipped", settings=BRIEF).card.agent == find_agent(written(tmp_path)).name
    with pytest.raises(TradesimError, match="bac, smac, linear, shipped"):
        find_agent("other")


def test_a_spawned_worker_trains_the_same_weights_from_the_same_text(tmp_path):
    agent = written(tmp_path)
    (tmp_path / "feature.py").write_text("def body(bars):\n    return bars.close - bars.open")
    settings = find_agent(agent).settings("default", BRIEF | {"extra_features": str(tmp_path / "feature.py")})
    job = (
        "(lambda t, a: t.train_policy(market, span, a.find_agent(agent), settings, 0, cpu).actor.own.layer.weight"
        ".tolist())(*map(__import__('importlib').import_module, ['tradesim.training.trainer', 'tradesim.agents']))"
    )
    names = {"market": planted_market(), "span": SPAN, "agent": agent, "settings": settings, "cpu": CPU}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(eval, job, names).result() == eval(job, dict(names))
    assert pickle.loads(pickle.dumps(settings)) == settings


@pytest.mark.parametrize("line", ["pass", "observation = observation if observation.sum().item() else observation"])
def test_each_fresh_pass_has_its_own_network_whether_or_not_it_can_be_vectorised(tmp_path, line):
    act = "return self.layer(observation).sigmoid()"
    kind = find_agent(
        written(tmp_path, act, f"{line}\n        return (0 * observation[:, :1] + self.layer.bias).sigmoid()")
    )
    with seeded(CPU, 0):
        (passes,) = fresh_passes(planted_market(), SPAN, kind, kind.settings("default", {}), CPU, 4, 20)
    assert all(np.ptp(one.actions, axis=0).max() < 1e-6 for one in passes)
    assert len({one.actions[-1, 0] for one in passes}) == 4


def test_batch_norm_and_dropout_learn_in_training_and_rest_in_a_test(tmp_path):
    layers = "Sequential(torch.nn.Linear(self.observation_size, 6), torch.nn.BatchNorm1d(6), torch.nn.Dropout())"
    trainer = trained(written(tmp_path, "Linear(self.observation_size, 6)", layers), validation_share=0)
    assert trainer.best_actor.own.layer[1].num_batches_tracked == 12
    one, other = (trainer.policy.test(planted_market(), range(600, 650), sample_seed=seed) for seed in (1, 2))
    assert np.array_equal(one.actions, other.actions)


def test_an_optimiser_without_state_resumes(tmp_path):
    method = "    def make_optimiser(self):\n        return torch.optim.SGD(self.parameters(), 0.1)\n\n    def loss"
    agent, market = written(tmp_path, "    def loss", method), planted_market()
    first, second = (tradesim.train(market, agent, settings=BRIEF | {"validation_share": 0}) for _ in range(2))
    assert second.card.chosen_updates == 24
    assert not torch.equal(*(torch.tensor(flat_weights(model.policy.actor)) for model in (first, second)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("observation_size, 6", "size, 6", r"Mine failed at .*mine.py, line 10: AttributeError"),
        ("self.layer(observation)", "self.layer(observation[:, 1:])", r"mine.py, line 13: RuntimeError"),
        ("steps.action", "steps.actions", r"mine.py, line 16: AttributeError"),
        ("import torch", "import torch torch", r"mine.py, line 1: SyntaxError"),
        (".sigmoid()", ".tanh()", "from 0 to 1"),
        ("size, 6", "size, 3", re.escape("shaped (1, 6), not (1, 3)")),
        (".square().mean()", ".square()", "loss must return one number"),
        ("def loss", "def learn", "must define loss"),
        ("Settings(OwnAgent.Settings)", "Settings", "subclass of OwnAgent.Settings"),
        ("class Mine", "class Other", "no OwnAgent class 'Mine'"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(TradesimError, match=message):
        tradesim.train(planted_market(), written(tmp_path, old, new), settings=BRIEF)
