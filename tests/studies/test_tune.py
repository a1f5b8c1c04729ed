import json
import sys
import tomllib
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import pytest
from study_tools import TINY, market_of, planted, written

import tradesim
from fixtures.small import assignments, bars_file, made_up, printed, refusal, run, stored
from tradesim.base.progress import Progress
from tradesim.jobs.tune.job import tune
from tradesim.jobs.walk_forward.job import walk_forward
from tradesim.market.synthetic import plant
from tradesim.reports.tuning import settings_toml

CROSS = {"strategy": "ma-cross", "vary": {"fast": "2..45", "slow": "20..60:5"}, "trials": 16, "batch": 6}
FOLLOWING = {"vary": {"lag": "1..8", "side": "-1,1"}, "trials": 16}


@pytest.mark.parametrize("seed", range(3))
def test_the_best_of_many_trials_on_a_market_with_no_edge_is_not_called_one(tmp_path, seed):
    study = tune(planted("none", 900, seed, spread=0), strategy=written(tmp_path), **FOLLOWING)
    assert study.yearly(study.best.score) > 1.5, "It would look like one."
    assert study.deflated.probability < 0.95
    assert not study.is_edge


def test_a_planted_edge_is_found_and_called_one(tmp_path):
    study = tune(planted("reversal", 3_000), strategy=written(tmp_path), **FOLLOWING)
    assert study.best.values == {"lag": 5, "side": -1}
    assert study.is_edge


def test_being_long_in_a_rising_market_is_not_called_an_edge():
    study = tune(planted(lambda past, t: 30.0), strategy="ma-cross", vary={"fast": "4,5"}, settings={"slow": 6})
    assert study.deflated.probability > 0.95
    assert not study.is_edge


def test_pruned_and_failed_trials_count_and_pruning_goes_by_earlier_batches():
    study = tune(planted(), **CROSS)
    assert {trial.state for trial in study.trials} == {"complete", "pruned", "failed"}
    assert study.trials_counted == study.distinct_trials > sum(trial.state != "pruned" for trial in study.trials)
    assert len({repr(trial.values) for trial in study.trials}) == 16
    least = median(trial.early_score for trial in study.trials[:12] if trial.failure is None)
    last = [trial for trial in study.trials[12:] if trial.failure is None]
    assert [trial.state == "pruned" for trial in last] == [trial.early_score < least for trial in last]
    assert "pruned" not in {trial.state for trial in tune(planted(), **CROSS, prune=False).trials}


def test_earlier_tunings_count_if_they_were_scored_on_these_bars():
    market = planted()

    def tuned(values, **dates):
        return tune(market, strategy="ma-cross", vary={"fast": values}, **dates)

    alone = tuned("2,5", end="2020-01-27")
    assert tuned("10,18,27", end="2020-01-27").trials_counted == 5
    assert tuned("7", start="2020-01-27").trials_counted == 1
    again = tuned("2,5", end="2020-01-27")
    assert (alone.trials_counted, again.trials_counted, again.earlier_trials) == (2, 5, 3)
    assert again.deflated.benchmark > alone.deflated.benchmark


def test_an_interrupted_tuning_resumes_on_other_processes_to_the_same_result(tmp_path):
    class Interrupting(Progress):
        def advance(self, task, done, total, status=""):
            if done == 9:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune(planted(), **CROSS, progress=Interrupting())
    files = list((tmp_path / "workspace").rglob("*-trial-*"))
    resumed, unbroken = tune(planted(), **CROSS, jobs=2), tune(planted(), **CROSS, workspace=tmp_path / "other")
    assert (resumed.trials, resumed.deflated) == (unbroken.trials, unbroken.deflated)
    assert len(files) > 5
    assert all(path.exists() for path in files), "A trial that ran again would have been stored under a new number."


def test_an_agent_is_scored_after_its_training_and_the_last_fifth_changes_nothing(tmp_path):
    bars, options = plant(count=900).bars, {"settings": TINY, "trials": 6, "batch": 4}
    study = tune(market_of(bars), "bac", **options)
    assert study.trained[1] == study.validation.run.time[0] == bars.time[540]
    assert (study.validation.run.time[-1], study.untouched_from) == (bars.time[719], bars.time[720])
    assert len({trial.score for trial in study.trials}) > 2
    assert "dead_zone" not in study.best.values
    changes = np.diff(study.validation.run.equity, prepend=10_000)
    assert study.best.score == pytest.approx(changes.mean() / changes.std(ddof=1))

    def trained_and_scored(first_changed):
        lift = 0.01 * (np.arange(900) >= first_changed)
        changed = replace(bars, **{name: getattr(bars, name) + lift for name in ("open", "high", "low", "close")})
        return tune(market_of(changed), "bac", **options, workspace=tmp_path / str(first_changed)).trials

    assert trained_and_scored(720) == study.trials != trained_and_scored(700)


def test_a_walk_forward_on_the_bars_that_picked_its_settings_is_in_sample():
    market = planted()
    picked = tune(market, strategy="ma-cross", vary={"fast": "2,8,20"}).settings

    def walked(settings, start):
        tested = walk_forward(market, strategy="ma-cross", settings=settings, start=start).backtest
        return tested.in_sample, tested.other_trials

    assert walked(picked, "2020-02-14") == (True, 3)
    assert walked(picked, None) == (False, 1), "The walk above counts, and no trial was scored on these bars."
    assert walked({"fast": 27}, "2020-02-14") == (False, 3 + 2)


def test_the_settings_file_repeats_the_best_trial(tmp_path):
    data = ("--strategy=ma-cross", "--data", bars_file(tmp_path))
    command = ("tune", *data, "--vary=fast=2..9", "--set=slow=20", "--out", tmp_path / "out")
    report = printed(*command)
    shown = run(*command).stdout
    assert "[IN-SAMPLE]" in shown
    assert max(len(line) for line in shown.splitlines() if "best.toml" not in line) <= 80
    assert "in-sample" in (tmp_path / "out" / "best.toml").read_text()
    tested = printed("backtest", *data, "--config", report["settings_file"], "--to", report["untouched_from"])
    assert tested["metrics"] == report["validation"]["metrics"]
    assert tested["in_sample"]


def test_a_tuning_of_a_table_is_saved_as_a_report(tmp_path):
    study = tune(made_up(), symbol="EURUSD", strategy="ma-cross", vary={"fast": [3, 7]})
    page = tradesim.report(study).save(tmp_path / "out")
    saved = json.loads(page.with_name("report.json").read_text())
    assert (saved["trials_counted"], saved["verdict"]) == (2, study.verdict)
    assert tomllib.loads(Path(saved["settings_file"]).read_text())["fast"] == study.best.values["fast"]
    assert all(text in page.read_text(encoding="utf-8") for text in ("Best trials", "IN-SAMPLE", study.verdict))


def test_an_agents_settings_file_trains(tmp_path):
    data = ("--agent=bac", "--data", bars_file(tmp_path))
    report = printed("tune", *data, "--trials=2", "--vary=actor_widths=[8],[8,4]", *assignments(TINY))
    printed("train", *data, "--config", report["settings_file"])
    assert [kind for kind, _ in stored(tmp_path / "workspace")].count("models") == 1


def test_any_text_survives_the_settings_file():
    study = tune(planted(), strategy="ma-cross", vary={"fast": "2"})
    settings = {"a b": 'x"\n\\é😀\x7f', "lists": [[1, 2.5], [1e-7]], "flag": True}
    odd = replace(study, settings=settings, validation=replace(study.validation, trader="a\nfast = 1\x1b"))
    assert tomllib.loads(settings_toml(odd)) == settings


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--strategy=ma-cross", "has: fast, slow"),
        ("--strategy=ma-cross --vary=fast=40,50", "Every trial failed"),
        ("--strategy=ma-cross --vary=fast=4,5 --to=2020-01-08", "Too few bars"),
        ("--agent=bac --trials=1000000000", "--trials must be"),
        ("--agent=bac --vary=discount=0.5..2", "discount cannot be 2"),
        ("--agent=bac --vary=rounds=1.0..2.0", "rounds cannot be"),
        ("--agent=bac --vary=discont=0.5..0.9", "Did you mean discount"),
    ],
)
def test_refusals(tmp_path, options, cause):
    assert cause in refusal("tune", "--data", bars_file(tmp_path), *options.split())


def test_a_missing_optuna_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert "tradesim[tune]" in refusal("tune", "--strategy=ma-cross", "--vary=fast=2,3")
