"""Collect, train and test from the command line, in miniature, and what bad input does."""

import json
import subprocess
import sys

import pytest
import torch

from fixtures.small import TEST, TRAINING, assignments, bars_file, printed, refusal, run, stored


def test_collect_train_and_test_on_a_file(tmp_path):
    data, out = ("--data", bars_file(tmp_path)), tmp_path / "out"
    collected = printed("collect", "--passes", 5, *data, *TRAINING)
    assert (collected["passes"], collected["steps"], collected["synthetic"]) == (5, 5 * 360, False)
    trained = run("train", "--agent", "bac", *data, *TRAINING, *assignments())
    assert "360 bars to learn from, 5 stored passes" in trained.stderr

    report = printed("backtest", "--agent", "bac", *data, *TEST, "--sample", "--out", out)
    assert f"Saved model {report['model']['id']}" in trained.stdout
    assert (report["first_bar"], report["last_bar"]) == ("2020-02-03 00:00:00", "2020-02-07 23:00:00")
    assert (report["in_sample"], report["engine"]) == (False, "backtrader")
    assert json.loads((out / "report.json").read_bytes()) == report
    profit, equity = report["metrics"]["total_net_profit"], (out / "equity.csv").read_text().splitlines()
    assert (len(equity), float(equity[-1].split(",")[1])) == (121, pytest.approx(10_000 + profit))
    assert printed("report", out / "deals.csv")["metrics"]["total_net_profit"] == profit != 0
    batch = printed("backtest", "--agent", "bac", *data, *TEST, "--sample", "--engine", "batch")
    assert batch["metrics"] == report["metrics"]

    other = printed("backtest", "--agent", "smac", *data, *TEST, *assignments())
    assert (other["model"]["trained_to"], other["in_sample"]) == ("2020-02-01 00:00:00", False)
    assert other["notes"][0].startswith("There was no model")


def test_with_no_data_a_model_is_trained_once_on_the_synthetic_market():
    first, second = printed("backtest", "--agent", "smac", *assignments()), run("backtest", "--agent", "smac")
    assert (first["synthetic"], first["in_sample"], first["metrics"]["bars"]) == (True, False, 3_000)
    assert second.stderr == ""
    assert first["model"]["id"] in second.stdout
    assert "[SYNTHETIC]" in second.stdout
    assert "[SYNTHETIC]" in run("collect", "--passes", 2).stdout


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    folder = tmp_path_factory.mktemp("used")
    bars_file(folder, name="GBPUSD_H1.csv")
    common = ("--data", bars_file(folder), *TRAINING, "--workspace", folder)
    printed("collect", "--passes", 2, *common)
    return folder, printed("train", "--agent", "bac", *common, *assignments())["model"]


JOBS = ("collect", "train", "backtest")
BAD_INPUT = [
    (JOBS, "--data absent.csv", "absent.csv"),
    (JOBS, "--from 2020-02-03 --to 2020-02-03", "date range is empty"),
    (JOBS, "--from 2030-01-01", "no bars from 2030-01-01"),
    (JOBS, "--from 03.02.2020", "not a date"),
    (JOBS, "--from 2020-01-06 --to 2020-01-07", "Too few bars"),
    (JOBS, "--agent ppo", "Unknown agent 'ppo'"),
    (JOBS, "--device cuda", "needs a GPU"),
    (JOBS, "--seed -1", "--seed must be from 0"),
    (JOBS, "--workspace EURUSD_H1.csv", "is a file"),
    (JOBS, "--config absent.toml", "absent.toml"),
    (JOBS, "--set runds=3", "Did you mean rounds?"),
    (JOBS, "--set window_bars=1000000000", "window_bars cannot be"),
    (JOBS, "--set encoder_widths=[4096,4096,4096]", "the limit is 10,000,000"),
    (["train"], "--set first_passes=1000000000", "first_passes cannot be"),
    (["collect"], "--passes 0", "--passes must be from 1 to 10,000"),
    (["collect"], "--passes 1000000000000", "--passes must be from 1 to 10,000"),
    (["collect"], "--keep 0", "--keep must be"),
    (["collect"], "--min-profit nan", "--min-profit must be"),
    (["backtest"], "--model MODEL --timeframe H4", "these bars are EURUSD-H4"),
    (["backtest"], "--model MODEL --agent smac", "is bac's"),
    (["backtest"], "--model bac-0", "no model bac-0"),
    (["backtest"], "--agent smac --from 2020-01-13", "smac has no model for EURUSD-H1"),
    (["backtest"], "--strategy ma-cross", "Say what to test"),
    (["backtest"], "--out EURUSD_H1.csv", "is a file"),
]


@pytest.mark.parametrize(("job", "options", "cause"), [(job, *rest) for jobs, *rest in BAD_INPUT for job in jobs])
def test_bad_input_gets_one_message_and_loses_nothing(used, monkeypatch, job, options, cause):
    folder, model = used
    monkeypatch.chdir(folder)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    before, usual = stored(folder), {"--agent": "bac", "--data": "EURUSD_H1.csv", "--workspace": "."}
    others = [f"{name}={value}" for name, value in usual.items() if name not in options]
    assert cause in refusal(job, "--json", *others, *options.replace("MODEL", model).split())
    assert stored(folder) == before


@pytest.mark.parametrize(
    "command",
    [
        "collect --passes 10000 --keep 10000",
        "train --agent bac --set first_passes=10000 --set pass_bars=6500",
        "backtest --agent bac --set round_passes=10000 --set pass_bars=6500",
    ],
)
def test_more_steps_than_fit_in_memory_are_refused(tmp_path, command):
    assert "the limit is 20,000,000" in refusal(*command.split())
    assert not (tmp_path / "workspace").exists()


def test_a_file_that_a_strategy_leaves_open_is_still_written(tmp_path):
    code = "import backtrader as bt\nclass Logs(bt.Strategy):\n    log = open('log.txt', 'w')\n"
    (tmp_path / "logs.py").write_text(code + "    def stop(self):\n        self.log.write('done')\n")
    command = [sys.executable, "-m", "tradesim", "backtest", "--strategy", "logs.py:Logs", *TEST]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert (tmp_path / "log.txt").read_text() == "done"


def test_a_full_gpu_gets_a_message(monkeypatch):
    def fill_the_gpu(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB.")

    monkeypatch.setattr("tradesim.training.collecting.play", fill_the_gpu)
    assert "The GPU is out of memory. Use --device cpu" in refusal("collect", "--passes", 2)


def test_a_result_is_stored_even_if_out_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setattr("tradesim.commands.output.check_out", lambda *_: None)  # As if it went wrong later.
    path = bars_file(tmp_path)
    done = run("backtest", "--strategy", "ma-cross", "--data", path, "--out", path / "out")
    assert (done.exit_code, "Cannot write" in done.stderr) == (2, True)
    assert len(printed("results")["results"]) == 1


@pytest.mark.parametrize(
    ("commands", "unwanted"),
    [
        ([["--help"], ["backtest", "--help"], ["results", "--help"]], {"numpy", "torch", "pydantic"}),
        ([["backtest", "--strategy", "ma-cross", *TEST], ["models"], ["passes"], ["results"]], {"torch"}),
    ],
)
def test_nothing_heavy_is_imported_without_need(commands, unwanted):
    script = (
        f"import sys; from tradesim.commands import main; [main(each, standalone_mode=False) for each in {commands}];"
        f"print(sorted({unwanted} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert done.stdout.splitlines()[-1] == b"[]"
