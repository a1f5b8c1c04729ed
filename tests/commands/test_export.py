"""``tradesim export``."""

import json
import re
from itertools import product
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from click.testing import CliRunner

import tradesim
from fixtures.small import QUICK, bars_file, made_up
from tradesim import TradesimError
from tradesim.commands import main
from tradesim.jobs import export as exporting

EXAMPLE = Path(__file__).parents[2] / "examples/own_agent.py"


def exported(*arguments):
    done = CliRunner().invoke(main, ["export", *map(str, arguments), "--json"], catch_exceptions=False)
    if done.exit_code:
        raise TradesimError(done.stderr)
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("agent", "recipe"), [*product(["bac", "smac"], ["default", "article"]), ("linear", "default")]
)
def test_the_file_suits_metatrader_and_repeats_the_backtest(agent, recipe, tmp_path):
    data = bars_file(tmp_path)
    market, brief = tradesim.load_market(data), QUICK | {"rounds": 1, "dead_zone": 0}
    model = tradesim.train(
        market, agent, recipe=recipe, settings=brief | ({"table_steps": 256} if agent == "smac" else {})
    )
    done = exported("--agent", agent, "--data", data, "--out", tmp_path / "out")
    assert (done["model"], done["checked_bars"], len(list((tmp_path / "out").iterdir()))) == (model.id, 144, 3)

    graph = onnx.load(done["onnx_file"], load_external_data=False)
    assert (graph.ir_version, [(one.domain, one.version) for one in graph.opset_import]) == (8, [("", 17)])
    session = onnxruntime.InferenceSession(Path(done["onnx_file"]).read_bytes())
    ports = {one.name: (one.shape, one.type) for one in session.get_inputs() + session.get_outputs()}
    shapes = {"window": [1, 20, 9], "time": [1, 4], "account": [1, 8], "action": [1, 6]}
    if recipe == "default":
        shapes = {"window": [1, 24, 32], "time": [1, 4], "account": [1, 8], "costs": [1, 4], "action": [1, 6]}
    assert list(ports.items()) == [(name, (shape, "tensor(float)")) for name, shape in shapes.items()]

    samples = pd.read_csv(done["samples_file"], index_col="bar", parse_dates=True)
    bars = made_up().index.get_indexer(samples.index)
    actions = model.policy.test(market, range(576, 720)).actions[bars - 576]
    vectors = {name: samples.filter(like=name).to_numpy(np.float32).reshape(-1, *shapes[name]) for name in shapes}
    assert np.array_equal(vectors.pop("action")[:, 0], actions)
    for row, action in enumerate(actions):
        (given,) = session.run(None, {name: values[row] for name, values in vectors.items()})
        assert np.abs(given[0] - action).max() <= 1e-5
    assert np.ptp(vectors["account"], axis=0).any()
    assert np.array_equal(np.sign(samples["window_0_0"]), np.sign(market.bars.close - market.bars.open)[bars - 1])


def test_the_guide_gives_this_models_own_features_and_rules(tmp_path):
    mood = np.resize([1, np.nan, 3, 0, 7], 720)
    data = bars_file(tmp_path, made_up().assign(mood=mood))
    rules = {"max_lots": 0.3, "max_stop_points": 450, "dead_zone": 0.05, "rebalance_step": 0.25}
    settings = QUICK | rules | {"features": "scale_free", "extra_features": "mood", "window_bars": 3}
    model = tradesim.train(tradesim.load_market(data, columns=["mood"]), "bac", settings=settings)
    done = exported("--model", model.id, "--data", data, "--column", "mood", "--out", tmp_path)
    guide = Path(done["guide_file"]).read_text(encoding="utf-8")
    for expected in (
        "shaped [1, 3, 17]",
        "| 0 | move: (close - open) / unit |",
        "| 16 | your column mood",
        "| max_lots | 0.3 |",
        "0.00450 in price: 450 points",
        "| dead_zone | 0.05 |",
        "| rebalance_step | 0.25 |",
        "not been run in a MetaTrader terminal",
    ):
        assert expected in guide
    assert onnx.load(done["onnx_file"]).doc_string == guide


@pytest.mark.parametrize(
    ("wish", "message"),
    [
        ("self.actor(observation) + torch.randn(6)", "RandomNormal"),
        ("self.actor(observation) * (1 if observation[0, 0] > 0 else -1)", "away from its backtest"),
    ],
)
def test_a_policy_that_onnx_would_not_repeat_is_not_written(wish, message, tmp_path):
    (file := tmp_path / "agent.py").write_text(EXAMPLE.read_text().replace("self.actor(observation)", wish))
    market = tradesim.load_market(bars_file(tmp_path))
    tradesim.train(market, str(file), settings=QUICK)
    with pytest.raises(TradesimError, match=message):
        exporting.export(market, str(file), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_what_is_lacking_is_named(monkeypatch):
    with pytest.raises(TradesimError, match="Train one first"):
        exported("--agent", "bac")
    with pytest.raises(TradesimError, match="--agent or --model"):
        exported()
    monkeypatch.setattr(exporting, "find_spec", lambda name: None)
    with pytest.raises(TradesimError, match=re.escape("tradesim[export]")):
        exported("--agent", "bac")
