"""Progress on standard error: bars on a terminal, plain lines anywhere else."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, cast

from rich import progress as bars
from rich.console import Console
from rich.live import Live
from rich.text import Text

from tradesim.base.progress import Progress
from tradesim.base.text import printable
from tradesim.reports.terminal import show_document
from tradesim.reports.wording import clock_span

FIRST_LINE_SECONDS, LINE_SECONDS, LONGEST_SILENCE_SECONDS = 3, 10, 300


@dataclass
class _Task:
    began: float
    done_before: int
    """By an earlier run, which says nothing about this one's speed."""
    next_line: float
    is_shown: bool = False


class LineProgress(Progress):
    """For a log or a notebook: a line now and then, more rarely as the work goes on. Quick work gets none."""

    def __init__(self, console: Console, clock: Callable[[], float] = time.monotonic) -> None:
        self._console, self._clock = console, clock
        self._tasks: dict[str, _Task] = {}

    def say(self, message: str) -> None:
        self._console.print(Text(printable(message)), soft_wrap=not self._console.is_terminal)

    def advance(self, task: str, done: int, total: int, status: str = "") -> None:
        now = self._clock()
        state = self._tasks.setdefault(task, _Task(now, done, now + FIRST_LINE_SECONDS))
        seconds, made = now - state.began, done - state.done_before
        if done >= total:
            del self._tasks[task]
            if state.is_shown:
                self.say(f"{task}: done in {clock_span(timedelta(seconds=seconds))}")
        elif now >= state.next_line and made > 0:
            left = clock_span(timedelta(seconds=seconds * (total - done) / made))
            self.say(f"{task}: {100 * done // total}%, {left} left{status and ', ' + status}")
            state.is_shown, state.next_line = True, now + min(max(LINE_SECONDS, seconds / 4), LONGEST_SILENCE_SECONDS)


class _BarProgress(LineProgress):
    def __init__(self, display: bars.Progress) -> None:
        super().__init__(display.console)
        self._display = display
        self._bars: dict[str, bars.TaskID] = {}
        self._live: Live | None = None

    def advance(self, task: str, done: int, total: int, status: str = "") -> None:
        if self._live:
            return
        if task not in self._bars:
            self._display.start()
            self._bars[task] = self._display.add_task(printable(task), completed=done, status="")
        self._display.update(self._bars[task], completed=done, total=total, status=printable(status))

    def show(self, report: Any) -> None:
        console = Console(file=io.StringIO(), width=self._console.width, force_terminal=True)
        show_document(report.document(), console)
        shown = Text.from_ansi(
            cast(io.StringIO, console.file).getvalue() + "Waiting for the next bar. Ctrl-C leaves it as it is."
        )
        if self._live is None:
            self.stop()
            self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)
            self._live.start()
        self._live.update(shown, refresh=True)

    def stop(self) -> None:
        if self._live:
            self._live.stop()
        elif self._display.tasks:
            self._display.stop()


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    console = Console(stderr=True)
    if not console.is_interactive:
        yield LineProgress(console)
        return
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=24),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        bars.TextColumn("{task.fields[status]}", markup=False),
        console=console,
        refresh_per_second=2,
        redirect_stdout=False,
    )
    progress = _BarProgress(display)
    try:
        yield progress
    finally:
        progress.stop()
