"""The base of every group of settings: typed, frozen, and checked with a readable error."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from tradesim.base.errors import TradesimError


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
        protected_namespaces=(),  # Or pydantic 2.8 warns about model_id.
    )

    @classmethod
    def checked(cls, values: Mapping[str, object], owner: str) -> Self:
        """Build the settings from a user's values. ``owner`` says whose they are, for the message."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0]) if problem["loc"] else ""
            if problem["type"] == "extra_forbidden":
                message = f"there is no setting {name!r}. {suggestion(name, list(cls.model_fields))}"
            elif problem["type"] == "missing":
                message = f"{name} is missing."
            else:
                cause = problem["msg"].removeprefix("Value error, ")
                message = f"{name} cannot be {problem['input']!r}. {cause}." if name else f"{cause}."
            raise TradesimError(f"{owner}: {message}") from None


def suggestion(name: str, known: list[str]) -> str:
    """Return the nearest known name, or else all of them."""
    close = get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}."


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise TradesimError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise TradesimError(f"{path} is not a UTF-8 TOML file: {error}.") from error


def check_range(name: str, value: float | None, least: float, most: float) -> None:
    """Refuse an option's value that lies outside its limits."""
    if value is not None and not least <= value <= most:
        raise TradesimError(f"{name} must be from {least:,} to {most:,}, not {value:,}.")
