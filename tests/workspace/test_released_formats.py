"""A workspace of each released format still opens and works."""

import json
import shutil
from pathlib import Path

import pytest

from fixtures.small import assignments, printed, run


@pytest.fixture(params=[1])
def released(request, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / f"fixtures/workspace-v{request.param}", tmp_path / "workspace")
    return json.loads((folder / "expected.json").read_bytes()) | {"data": ("--data", folder / "EURUSD_H1.csv")}


def train(released, agent, seed):
    dates = ("--from", released["training"]["start"], "--to", released["training"]["end"])
    settings = assignments(released["settings"][agent])
    done = run("train", "--agent", agent, "--recipe", "classic", "--seed", seed, *released["data"], *dates, *settings)
    assert done.exit_code == 0, done.output
    return done.stderr


def test_it_lists(released):
    models = [report["model"]["id"] for report in released["reports"].values()]
    assert [row.get("rounds_done", row["id"]) for row in printed("models")["models"]] == [*models, 1]
    assert [row["passes"] for row in printed("passes")["passes"]] == [2]
    assert [row["id"] for row in printed("results")["results"]] == list(released["reports"])
    assert "resumes an unfinished training" in run("models").stdout


def test_its_models_trade_as_they_did(released):
    for stored in released["reports"].values():
        report = printed("backtest", "--model", stored["model"]["id"], *released["data"], "--from", stored["first_bar"])
        assert report["metrics"]["total_deals"] == stored["metrics"]["total_deals"] > 0
        # Another processor may round a stop to the next point.
        assert report["metrics"]["total_net_profit"] == pytest.approx(stored["metrics"]["total_net_profit"], abs=1)
        assert not [note for note in report["notes"] if "was trained on" in note]


def test_its_results_show(released):
    for result_id, stored in released["reports"].items():
        shown = printed("results", result_id)["metrics"]
        assert {name: shown[name] for name in stored["metrics"]} == pytest.approx(stored["metrics"])


def test_its_passes_are_trained_from(released):
    assert " 2 stored passes" in train(released, "smac", seed=2)


def test_its_unfinished_training_resumes(released):
    assert "Resuming after round 1 of 2" in train(released, "bac", seed=1)
    assert [row["seed"] for row in printed("models")["models"]] == [0, 0, 1]


def test_its_study_jobs_open(released):
    assert [row["job"] for row in printed("studies")["studies"]] == ["ma-cross fold 1", "ma-cross fold 2"]
    walked = printed("walkforward", *released["study"]["arguments"], *released["data"])
    assert walked["metrics"]["total_net_profit"] == released["study"]["metrics"]["total_net_profit"]
