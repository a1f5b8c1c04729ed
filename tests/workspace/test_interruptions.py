"""Real processes that are killed, interrupted, short of disk or run together lose nothing."""

import json
import random
import shutil
import sys
from functools import partial

import pytest

from fixtures.processes import Command
from fixtures.small import TEST, TRAINING, assignments, bars_file, printed, stored
from tradesim.workspace.cards import passes_shelf
from tradesim.workspace.folder import Workspace

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return "--data", bars_file(tmp_path_factory.mktemp("bars"))


@pytest.fixture(scope="module")
def used(tmp_path_factory, data):
    """Two collections of three passes, a model and a result."""
    folder = tmp_path_factory.mktemp("used")
    for _ in range(2):
        printed("collect", "--passes", 3, *data, *TRAINING, "--workspace", folder)
    printed("train", "--agent", "bac", "--seed", 1, *data, *TRAINING, *assignments(), "--workspace", folder)
    printed("backtest", "--agent", "bac", *data, *TEST, "--workspace", folder)
    return folder


@pytest.fixture
def copy(used, tmp_path):
    return lambda name: shutil.copytree(used, tmp_path / str(name))


def stops(counts):
    """Each step of each write, and seeded moments in between, with a kill or a Ctrl-C."""
    chance = random.Random(0)
    moments = [("calls", chance.randint(1, counts["calls"])) for _ in range(6)]
    writes = [("writes", number + 1) for number in range(counts["writes"])]
    return [(stop, False) for stop in writes + moments[:4]] + [(stop, True) for stop in writes[:1] + moments[4:]]


def stopped(arguments, counts, copy):
    """A workspace for each way of stopping the command."""
    for number, (stop_at, interrupt) in enumerate(stops(counts)):
        folder = copy(number)
        ending = Command(*arguments, "--workspace", folder, stop_at=stop_at, interrupt=interrupt).wait()
        if interrupt:
            assert (ending.exit_code, ending.stderr.split()[-1]) == (1, "Aborted!")
        else:
            assert ending is None
        yield folder


def pass_counts(folder):
    shelf = passes_shelf(Workspace(folder))
    return [len(shelf.read(entry)[1]["steps"]) for entry in shelf.entries()]


def test_collect_stopped_anywhere_drops_no_pass_before_its_own_are_stored(data, used, copy):
    collect = ("collect", "--passes", 3, "--keep", 5, *data, *TRAINING)
    unbroken = Command(*collect, "--workspace", copy("unbroken")).wait()
    seen = set()
    for folder in stopped(collect, unbroken.counts, copy):
        seen.add(tuple(pass_counts(folder)))
        assert {item for item in stored(used).items() if item[0][0] != "passes"} <= stored(folder).items()
        assert printed(*collect, "--workspace", folder)["stored"] == 5
        assert not list(folder.rglob("*.partial"))
    assert seen == {(3, 3), (3, 3, 3), (2, 3)}


def test_train_stopped_anywhere_resumes_to_the_same_bytes(data, used, copy):
    train = ("train", "--agent", "bac", *data, *TRAINING, *assignments())
    unbroken = Command(*train, "--workspace", whole := copy("unbroken")).wait()
    resumed = 0
    for folder in stopped(train, unbroken.counts, copy):
        assert stored(used).items() <= stored(folder).items()
        if stored(folder) != stored(whole):
            resumed += any("rounds_done" in row for row in printed("models", "--workspace", folder)["models"])
            printed(*train, "--workspace", folder)
        assert stored(folder) == stored(whole)
    assert resumed >= 5


@pytest.mark.parametrize("agent", ["bac", "smac"])
def test_a_late_round_resumes_to_the_same_bytes_in_another_process(data, copy, agent):
    train = ("train", "--agent", agent, *data, *TRAINING, *assignments(rounds=3))
    assert Command(*train, "--workspace", whole := copy("unbroken")).wait().exit_code == 0
    assert Command(*train, "--workspace", folder := copy("broken"), stop_at=("writes", 9)).wait() is None
    assert "Resuming after round 2 of 3" in Command(*train, "--workspace", folder).wait().stderr
    assert stored(folder) == stored(whole)


@posix_only
@pytest.mark.parametrize("command", [("collect", "--passes", 9, "--keep", 1), ("train", "--agent", "bac")])
def test_a_full_disk_is_one_error_and_changes_nothing(data, used, copy, command):
    arguments = (*command, *data, *TRAINING, *assignments(), "--workspace", folder := copy("full"))
    ending = Command(*arguments, most_file_bytes=2_000).wait()
    assert (ending.exit_code, ending.stdout) == (2, "")
    assert f"Error: Cannot write {folder}" in ending.stderr
    assert stored(folder) == stored(used)
    assert not list(folder.rglob("*.partial"))
    printed(*arguments)


@posix_only
def test_a_result_that_cannot_be_stored_is_still_shown(data, used, copy):
    arguments = ("backtest", "--agent", "bac", *data, *TRAINING, "--json", "--workspace", folder := copy("full"))
    ending = Command(*arguments, most_file_bytes=2_000).wait()
    assert (ending.exit_code, json.loads(ending.stdout)["trader"]) == (2, "bac")
    assert stored(folder) == stored(used)


def test_commands_at_once_end_as_they_would_one_after_another(data, copy):
    collect = partial(Command, "collect", "--passes", 4, *data, *TEST, "--workspace")
    train = partial(Command, "train", "--agent", "bac", *data, *TRAINING, *assignments(), "--workspace")
    jobs, together, in_turn = (collect, collect, train, train), copy("together"), copy("in turn")
    commands = [*(job(together) for job in jobs), Command("models", "--workspace", together)]
    endings = [command.wait() for command in commands] + [job(in_turn).wait() for job in jobs]
    assert [ending.exit_code for ending in endings] == [0] * 9
    assert "Cannot" not in endings[4].stdout
    assert pass_counts(together) == [3, 3, 4, 4]
    assert stored(together) == stored(in_turn)
