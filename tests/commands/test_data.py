import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tradesim.commands import main


@pytest.fixture
def export(tmp_path):
    """Friday 12 and Monday 15 January, less one hour, with a wide spread at midnight."""
    lines = ["<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>"]
    for number, (day, hour) in enumerate((day, hour) for day in (12, 15) for hour in range(24)):
        prices = "\t".join(f"{1.1 + 1e-5 * (7 * number + points):.5f}" for points in (0, 11, -3, 7))
        lines.append(f"2024.01.{day}\t{hour:02}:00:00\t{prices}\t100\t0\t{8 if hour else 40}")
    del lines[30]
    path = tmp_path / "ZZZ_H1.csv"
    path.write_text("\n".join([*lines, lines[-1]]))
    return path


def run(*arguments):
    return CliRunner().invoke(main, ["data", *map(str, arguments)], env={"COLUMNS": "120"})


def test_the_screen_needs_no_known_symbol(export):
    result = run(export)
    assert result.exit_code == 0
    for words in (
        "ZZZ H1",
        "47 bars of ZZZ_H1.csv, 2024-01-12 to 2024-01-15 23:00",
        "New York + 7 h, inferred",
        "1 weekend and 1 other gap (the longest: 1 hour after 2024-01-15 04:00)",
        "median 8, at most 40 points of 0.00001",
        "left out 1 exact duplicate",
        "00R 40.0",
        "Close",
    ):
        assert words in result.output


def test_json(export):
    report = json.loads(run(export, "--json", "--timezone", "UTC+2", "--timeframe", "H4").stdout)
    assert (report["bars"], report["timeframe"], report["symbol"]) == (12, "H4", "ZZZ")
    first = {"time": "2024-01-12 00:00:00", "open": 1.1, "high": 1.10032, "low": 1.09997, "close": 1.10028}
    assert first.items() <= report["first"].items()
    assert report["first"]["new_york_time"] == "2024-01-11 17:00:00"
    assert report["last"]["time"] == "2024-01-15 20:00:00"


def test_a_bad_file_gets_one_message_and_code_2(tmp_path):
    path = tmp_path / "bars.csv"
    path.write_text("date,open,high,low,close\n01/02/2024,1,2,1,2\n01/03/2024,1,2,1,2\n")
    result = run(path)
    assert result.exit_code == 2
    assert "--date-order" in result.output
    assert run(path, "--date-order", "mdy").exit_code == 0


def test_text_from_the_file_stays_text(tmp_path):
    path = tmp_path / "bars.csv"
    rows = [f"[red]X\x1b[2J,2024-01-{day},1,2,1,2" for day in (16, 17)]
    path.write_text("\n".join(["symbol,date,open,high,low,close", *rows]))
    result = CliRunner().invoke(main, ["data", str(path)], color=True)
    assert "[RED]X\\x1b[2J D1" in result.output
    assert "\x1b[2J" not in result.output


def test_nothing_heavy_is_imported_and_the_machines_zone_does_not_matter(export):
    script = (
        "import sys; from tradesim.commands import main; main(['data', sys.argv[1]], standalone_mode=False); "
        "print(sorted({'pandas', 'torch', 'numba', 'backtrader'} & set(sys.modules)))"
    )
    outputs = [
        subprocess.run(
            [sys.executable, "-c", script, export],
            env=os.environ | {"TZ": zone, "PYTHONIOENCODING": "cp1252"},
            capture_output=True,
            check=True,
        ).stdout
        for zone in ("UTC", "Asia/Tokyo")
    ]
    assert outputs[0] == outputs[1]
    assert outputs[0].strip().endswith(b"[]")


def test_the_chart_is_in_the_files_own_prices_and_no_line_ends_in_a_blank(export):
    lines = run(export).output.splitlines()
    assert lines[lines.index("Close") + 2].startswith("1.10336")
    assert [line for line in lines if line != line.rstrip()] == []
