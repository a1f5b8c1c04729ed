"""``--out`` replaces one whole run by another, and nothing else."""

import errno
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

import tradesim
from fixtures.small import made_up
from tradesim.base.errors import TradesimError
from tradesim.base.out_folder import RECEIPT_FILE, RUN_FILES, TUNING_FILES, write_folder
from tradesim.commands import main

RUN = dict.fromkeys(RUN_FILES, b"run")
TUNING = dict.fromkeys(TUNING_FILES, b"tuning")


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def held(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != RECEIPT_FILE}


@pytest.mark.parametrize("after_a_job", [False, True])
@pytest.mark.parametrize("name", RUN_FILES)
def test_a_users_file_is_never_replaced(out, name, after_a_job):
    if after_a_job:
        write_folder(out, RUN)
    (out / name).write_text("time,balance,equity\n")
    before = held(out)
    with pytest.raises(TradesimError, match=f"{name} would be replaced"):
        write_folder(out, RUN)
    assert held(out) == before


def test_another_kind_of_job_leaves_only_its_own_files_and_the_users(out):
    write_folder(out, RUN)
    write_folder(out, {"bac-1.onnx": b"export"})
    (out / "notes.txt").write_bytes(b"mine")
    (out / "deals.csv").write_bytes(b"edited")
    write_folder(out, TUNING)
    assert held(out) == TUNING | {"bac-1.onnx": b"export", "notes.txt": b"mine", "deals.csv": b"edited"}


@pytest.mark.parametrize(
    ("owner", "call", "failing"), [*((os, "fsync", n) for n in range(3)), *((Path, "replace", n) for n in range(8))]
)
def test_a_failure_at_any_step_leaves_the_old_run_whole(out, monkeypatch, owner, call, failing):
    write_folder(out, RUN)
    real, calls = getattr(owner, call), iter(range(99))

    def failing_once(*arguments):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(owner, call, failing_once)
    with pytest.raises(TradesimError, match="No space left"):
        write_folder(out, TUNING)
    assert held(out) == RUN
    write_folder(out, TUNING)
    assert held(out) == TUNING


def test_a_folder_without_a_receipt_is_known_by_its_contents(out):
    tradesim.backtest(strategy="buy-and-hold", data=made_up(60), symbol="EURUSD").save(out)
    (out / RECEIPT_FILE).unlink()
    (out / "best.toml").write_text("# The best settings that tradesim tune found for ma-cross on EURUSD H1.\n")
    write_folder(out, {"report.json": b"new"})
    assert held(out) == {"report.json": b"new"}


def test_an_export_is_replaced_unless_its_guide_was_edited(out):
    guide = b"Compare its deals with those of `tradesim backtest`."
    export = {"bac-1.onnx": b"weights " + guide, "bac-1.md": guide, "bac-1.samples.csv": b"bar,window_0_0,"}
    write_folder(out, export)
    write_folder(out, export)
    (out / "bac-1.md").write_bytes(guide + b" My notes.")
    with pytest.raises(TradesimError, match="md would be replaced"):
        write_folder(out, export)


def test_a_link_is_the_users(out, tmp_path):
    write_folder(tmp_path / "kept", RUN)
    (out / "deals.csv").symlink_to(tmp_path / "kept/deals.csv")
    with pytest.raises(TradesimError, match="would be replaced"):
        write_folder(out, RUN)


def test_a_command_is_refused_before_it_reads_its_bars(out):
    (out / "deals.csv").write_text("mine")
    done = CliRunner().invoke(main, ["backtest", "--strategy=ma-cross", "--data=missing.csv", f"--out={out}"])
    assert (done.exit_code, "deals.csv would be replaced" in done.stderr) == (2, True)


def test_a_command_does_not_remove_the_settings_that_it_was_given(out):
    write_folder(out, TUNING)
    done = CliRunner().invoke(main, ["backtest", "--strategy=ma-cross", f"--config={out}/best.toml", f"--out={out}"])
    assert "this command reads that file" in done.stderr
    assert held(out) == TUNING
