"""The errors that are the user's to fix."""

from typing import Any


class TradesimError(Exception):
    """Bad input. The message names the cause and, where there is one, the remedy."""


class LookAhead(TradesimError):
    """A strategy's decisions depend on bars that had not closed."""


class NotStoredError(TradesimError):
    """The test ran, but the workspace could not take it. ``result`` is the test."""

    def __init__(self, message: str, result: Any) -> None:
        super().__init__(message)
        self.result = result


class Unreachable(TradesimError):
    """A terminal or an exchange did not answer. Trying again later may help."""
