"""Files that are cut short, altered or someone else's."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save

from fixtures.small import TEST, TRAINING, assignments, bars_file, printed, refusal, run, stored
from tradesim.base.errors import TradesimError
from tradesim.base.settings import Settings
from tradesim.workspace import container
from tradesim.workspace.folder import Shelf, Workspace


class Note(Settings):
    keep: int


class MakesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_no_flipped_bit_or_cut_goes_unnoticed(tmp_path):
    path, arrays = tmp_path / "note.safetensors", {"prices": np.arange(3.0)}
    container.write(path, "notes", Note(keep=500), arrays)
    whole = path.read_bytes()
    flips = [whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :] for at in range(len(whole)) for bit in (0, 2)]
    for content in [*flips, *(whole[:length] for length in range(len(whole)))]:
        path.write_bytes(content)
        with pytest.raises(TradesimError, match=r"note\.safetensors"):
            container.read(path, "notes", Note)


def test_a_card_is_checked_even_when_read_alone(tmp_path):
    """A cap of 500 that decayed to 100 would throw 400 passes away."""
    container.write(path := tmp_path / "note.safetensors", "notes", Note(keep=500), {})
    path.write_bytes(path.read_bytes().replace(b" 500", b" 100"))
    with pytest.raises(TradesimError, match="does not match its checksum"):
        container.read_card(path, "notes", Note)


def test_a_later_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(container, "FORMAT_VERSION", container.FORMAT_VERSION + 1)
        container.write(path := tmp_path / "note.safetensors", "notes", Note(keep=1), {})
    with pytest.raises(TradesimError, match="newer tradesim"):
        container.read_card(path, "notes", Note)


def test_only_tradesims_own_unfinished_files_are_swept_up(tmp_path):
    folder = tmp_path / "notes/EURUSD-H1"
    folder.mkdir(parents=True)
    for name in (".tradesim-1f.partial", ".download.partial"):
        (folder / name).touch()
    Shelf(Workspace(tmp_path), "notes", Note).add("EURUSD-H1", "a", Note(keep=1), {})
    assert sorted(path.name for path in folder.iterdir()) == [".download.partial", "000001-a.safetensors"]


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    folder = tmp_path_factory.mktemp("used")
    common = ("--data", bars_file(folder), "--workspace", folder)
    printed("collect", "--passes", 2, *common, *TRAINING)
    printed("train", "--agent", "bac", *common, *TRAINING, *assignments())
    printed("backtest", "--agent", "bac", *common, *TEST)
    return folder


DAMAGE = {
    "cut short": lambda path, _: path.write_bytes(path.read_bytes()[:-100]),
    "empty": lambda path, _: path.write_bytes(b""),
    "flipped": lambda path, _: path.write_bytes(
        (whole := path.read_bytes())[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]
    ),
    "foreign": lambda path, _: path.write_bytes(save({"weight": np.ones(3)}, {"format": "pt"})),
    "pickle": lambda path, witness: path.write_bytes(pickle.dumps(MakesAFile(witness))),
    "torch": lambda path, witness: torch.save(MakesAFile(witness), path),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", ["models", "passes", "trainings", "results"])
def test_a_bad_file_is_named_runs_no_code_and_can_be_removed(used, tmp_path, kind, damage):
    folder = shutil.copytree(used, tmp_path / "workspace")
    (path,) = folder.glob(f"{kind}/*/*")
    DAMAGE[damage](path, witness := tmp_path / "code ran")
    entry_id, data, before = path.stem.partition("-")[2], ("--data", folder / "EURUSD_H1.csv"), stored(folder)
    train = ("train", "--agent", "bac", *data, *TRAINING, *assignments())
    command = {"models": ("backtest", "--agent", "bac", *data, *TEST), "results": ("results", entry_id)}.get(
        kind, train
    )
    assert f"{path} is damaged" in refusal(*command)
    assert stored(folder) == before
    lister = kind.replace("trainings", "models")
    assert damage == "flipped" or f"{entry_id}: {path}" in run(lister).stdout
    assert printed(lister, "--remove", entry_id) == {"removed": [entry_id]}
    assert not witness.exists()


def test_a_file_on_the_wrong_shelf_is_named(used, tmp_path):
    folder = shutil.copytree(used, tmp_path / "workspace")
    shutil.copy(*folder.glob("passes/*/*"), folder / "models/EURUSD-H1/bac-mine.safetensors")
    assert "belongs with the passes" in refusal("backtest", "--model", "bac-mine", "--data", folder / "EURUSD_H1.csv")


def test_a_workspace_that_cannot_be_locked_can_be_read_but_not_written(used, tmp_path):
    folder = shutil.copytree(used, tmp_path / "workspace")
    shutil.rmtree(folder / "locks")
    (folder / "locks").touch()
    assert "Cannot write in the workspace" in refusal("collect", "--passes", 1, "--data", folder / "EURUSD_H1.csv")
    assert len(printed("models")["models"]) == 1
    assert stored(folder) == stored(used)
