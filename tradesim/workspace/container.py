"""The one file format of the workspace: safetensors arrays, with a JSON card, a version and checksums.

Nothing in it is code, and reading it runs none.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tradesim.base.arrays import Arrays
from tradesim.base.errors import TradesimError
from tradesim.base.files import write_atomically
from tradesim.base.settings import Settings

FORMAT_VERSION = 2
SUFFIX = ".safetensors"


class DamagedFileError(TradesimError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged or is not tradesim's: {cause}. Restore it from a backup, or delete it.")


def checksum(card: object, arrays: Mapping[str, NDArray[Any]]) -> str:
    total = zlib.crc32(json.dumps(card, sort_keys=True).encode())
    for name in sorted(arrays):
        total = zlib.crc32(f"{name} {arrays[name].dtype} {arrays[name].shape}".encode(), total)
        total = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, total)
    return f"{total:08x}"


def contiguous(arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """Return arrays in C order. safetensors would store a view's memory in the wrong order without a word."""
    return {name: np.asarray(array, order="C") for name, array in arrays.items()}


def write(path: Path, kind: str, card: Settings, arrays: Mapping[str, NDArray[Any]]) -> None:
    values, arrays = card.model_dump(mode="json"), contiguous(arrays)
    checksums = {"card_checksum": checksum(values, {}), "checksum": checksum(values, arrays)}
    label = {"kind": kind, "format_version": FORMAT_VERSION, **checksums, "card": values}
    write_atomically(path, save(arrays, {"tradesim": json.dumps(label)}))


def read_card[Card: Settings](path: Path, kind: str, card_type: type[Card]) -> Card:
    """Return the card alone, which is quick whatever the file's size."""
    with _opened(path, kind) as (label, _):
        return card_type.model_validate(label["card"])


def read[Card: Settings](path: Path, kind: str, card_type: type[Card]) -> tuple[Card, Arrays]:
    with _opened(path, kind) as (label, file):
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is not a dict)
        if checksum(label["card"], arrays) != label["checksum"]:
            raise DamagedFileError(path, "its contents do not match its checksum")
        return card_type.model_validate(label["card"]), arrays


@contextmanager
def _opened(path: Path, kind: str) -> Iterator[tuple[dict[str, Any], Any]]:
    try:
        with safe_open(path, framework="numpy") as file:
            label = json.loads(file.metadata()["tradesim"])
            if label["format_version"] > FORMAT_VERSION:
                raise TradesimError(f"{path} was written by a newer tradesim. Upgrade to open it.")
            if label["format_version"] < 1 or checksum(label["card"], {}) != label["card_checksum"]:
                raise DamagedFileError(path, "its description does not match its checksum")
            if label["kind"] != kind:
                raise DamagedFileError(path, f"it belongs with the {label['kind']}, not the {kind}")
            yield label, file
    except SafetensorError as error:
        raise DamagedFileError(path, "it is cut short, or is not a safetensors file") from error
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise DamagedFileError(path, "it lacks the description that tradesim writes") from error
    except OSError as error:
        raise TradesimError(f"Cannot read {path}: {error.strerror or error}.") from error
