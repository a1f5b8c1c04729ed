"""Progress on standard error: bars on a terminal, plain lines anywhere else."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from tradesim.progress import Progress
from tradesim.text import printable


class _TerminalProgress(Progress):
    def __init__(self, display: bars.Progress) -> None:
        self._display = display
        self._tasks: dict[str, bars.TaskID] = {}

    def say(self, message: str) -> None:
        self._display.console.print(Text(printable(message)), soft_wrap=not self._display.console.is_terminal)

    def advance(self, task: str, done: int, total: int, status: str = "") -> None:
        if task not in self._tasks:
            self._display.start()
            self._tasks[task] = self._display.add_task(printable(task), completed=done, status=status)
        self._display.update(self._tasks[task], completed=done, total=total, status=status)


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=24),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        bars.TextColumn("{task.fields[status]}", markup=False),
        console=Console(stderr=True),
        refresh_per_second=2,
        redirect_stdout=False,
    )
    try:
        yield _TerminalProgress(display)
    finally:
        if display.tasks:
            display.stop()
