import pandas as pd
import pytest
from study_tools import TINY

from fixtures.small import assignments, bars_file, made_up, printed, refusal, run
from tradesim.jobs import reproduce as reproducing
from tradesim.market.synthetic import plant


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Made-up weekday bars of four hours from Monday 2022-12-05 into July 2023, with a recorded spread."""
    bars = plant(count=930).bars
    frame = pd.DataFrame({name: getattr(bars, name) for name in ("open", "high", "low", "close", "volume")})
    times = pd.date_range("2022-12-05", periods=1_400, freq="4h", name="time")
    frame = frame.set_index(times[times.day_of_week < 5][:930]).assign(spread=2)
    return bars_file(tmp_path_factory.mktemp("bars"), frame, "EURUSD_H4.csv")


@pytest.fixture
def command(data, monkeypatch):
    monkeypatch.setattr(reproducing, "COIN_FLIPPERS", 50)
    return ("reproduce", "bac", "--data", data, "--seeds=2", "--recipe=default", *assignments(TINY))


def test_two_processes_give_what_one_does_and_an_interrupted_study_resumes(command, tmp_path, monkeypatch):
    run_seed, trained = reproducing._run_seed, []

    def interrupted_once(*arguments):
        trained.append(arguments[4])
        if trained == [0, 1]:
            raise KeyboardInterrupt
        return run_seed(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(reproducing, "_run_seed", interrupted_once)
        assert run(*command).exit_code == 1
        resumed = printed(*command)
    assert trained == [0, 1, 1]
    parallel = printed(*command, "--jobs=2", "--workspace", tmp_path / "other")
    assert resumed | {"seeds": None} == parallel | {"seeds": None}

    cases = {(case["span"], case["policy"], case["costs"]): case for case in resumed["cases"]}
    default, recorded = (cases["in_sample", "sampled", costs] for costs in ("default", "recorded"))
    returns = [seed["return_pct"] for seed in default["by_seed"]]
    assert len(cases) == 8
    assert returns[0] != returns[1]
    assert default["figures"]["return_pct"] == pytest.approx(
        {"median": sum(returns) / 2, "lowest": min(returns), "highest": max(returns)}
    )
    assert recorded["figures"]["return_pct"]["median"] > default["figures"]["return_pct"]["median"]
    shown = run(*command).stdout
    assert "not an edge" in " ".join(shown.split())
    rows = [line.split() for line in shown.partition("In sample")[2].splitlines()]
    at = next(index for index, row in enumerate(rows) if row[:2] == ["sampled,", "default"])
    for row, seed in zip(rows[at + 1 :], sorted(default["by_seed"], key=lambda seed: seed["return_pct"]), strict=False):
        cells = [float(cell.replace(",", "")) for cell in row[2:]]
        assert cells == pytest.approx(list(seed.values()), abs=0.051), "A seed's row holds that seed's own figures."
    assert max(map(len, shown.splitlines())) <= 80


def test_refusals(command, tmp_path):
    assert "needs real bars" in refusal("reproduce", "bac")
    assert "no bars from 2023-01-01" in refusal("reproduce", "bac", "--data", bars_file(tmp_path, made_up()))
    assert "fixes the dates" in refusal(*command, "--from=2023-01-01")
    assert "--jobs must be" in refusal(*command, "--jobs=0")
    assert "is a file" in refusal(*command, "--out", command[3])
