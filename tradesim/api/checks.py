"""Limits on what a job may be asked for, checked before any work is done."""

from tradesim.errors import TradesimError

MAX_SEED = 2**32 - 1


def check_range(name: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise TradesimError(f"{name} must be from {least:,} to {most:,}, not {value:,}.")


def check_seed(seed: int | None) -> None:
    check_range("--seed", seed, 0, MAX_SEED)
