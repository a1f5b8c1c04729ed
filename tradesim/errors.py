"""The one kind of error that is the user's to fix."""


class TradesimError(Exception):
    """Bad input. The message names the cause and, where there is one, the remedy."""
