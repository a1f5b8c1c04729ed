import io

from rich.console import Console

from tradesim.reports.progress import LineProgress, terminal_progress


def lines_of(*steps):
    """Steps are ``(seconds, done)``, of 100."""
    pipe, clock = io.StringIO(), iter(seconds for seconds, _ in steps)
    progress = LineProgress(Console(file=pipe), lambda: next(clock))
    for _, done in steps:
        progress.advance("[b]Training", done, 100, "round 1/2")
    return pipe.getvalue().splitlines()


def test_a_pipe_gets_the_time_left_now_and_then():
    assert lines_of((0, 0), (1, 2), (5, 10), (14, 28), (15, 30), (50, 100)) == [
        "[b]Training: 10%, 0:00:45 left, round 1/2",
        "[b]Training: 30%, 0:00:35 left, round 1/2",
        "[b]Training: done in 0:00:50",
    ]


def test_resumed_work_is_not_taken_for_speed():
    assert lines_of((0, 60), (10, 70)) == ["[b]Training: 70%, 0:00:30 left, round 1/2"]


def test_quick_work_says_nothing():
    assert lines_of((0, 0), (1, 50), (2, 100)) == []


def test_a_terminal_gets_a_bar_on_standard_error(monkeypatch, capsys):
    for name, value in {"TTY_COMPATIBLE": "1", "FORCE_COLOR": "1", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    with terminal_progress() as progress:
        progress.advance("[b]Training", 1, 4)
    printed = capsys.readouterr()
    assert (printed.out, "[b]Training" in printed.err, "25%" in printed.err) == ("", True, True)
