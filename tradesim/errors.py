"""The one kind of error that is the user's to fix."""


class TradesimError(Exception):
    """Bad input. The message names the cause and, where there is one, the remedy."""


class LookAhead(TradesimError):
    """A strategy's decisions depend on bars that had not closed."""
