"""How long work tells its caller how it is going."""

from typing import Any


class Progress:
    """This one says nothing. The command line has one that draws bars."""

    def say(self, message: str) -> None:
        """Say something that the user should still see afterwards."""

    def advance(self, task: str, done: int, total: int, status: str = "") -> None:
        """Tell that ``task`` has done ``done`` of its ``total`` units of work."""

    def show(self, report: Any) -> None:
        """Show how work with no end stands, in place of the last such report."""


SILENT = Progress()
LONG_TEST_BARS, _REPORTED_BARS = 50_000, 2_000


def report_bars(progress: Progress, done: int, bars: int) -> None:
    """Tell now and then how far a long test has come."""
    if bars > LONG_TEST_BARS and (done == bars or not done % _REPORTED_BARS):
        progress.advance("Testing", done, bars)
