"""The manual stays true to the product."""

import re
import runpy
import shlex
from pathlib import Path

import click
import pandas as pd
import pytest
from click.testing import CliRunner

from fixtures.small import bars_file, run
from tradesim.commands import COMMANDS, main
from tradesim.market.synthetic import plant

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def test_the_settings_page_is_up_to_date():
    assert text_of(ROOT / "docs/settings.md") == runpy.run_path(str(ROOT / "docs/settings_page.py"))["page"]()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.+)$", text_of(path), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_command_lines_use_options_that_exist(page):
    for name, arguments in re.findall(r"^\s*(?:\$ )?tradesim (\w+)(.*)$", text_of(page), re.MULTILINE):
        if name in COMMANDS:
            known = {word for option in main.get_command(click.Context(main), name).params for word in option.opts}
            assert set(re.findall(r"(?<!\S)--[\w-]+", arguments)) <= known | {"--help"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_has_an_example(name):
    assert re.search(rf"Examples?:\s+tradesim {name}", CliRunner().invoke(main, [name, "--help"]).output)


def test_the_gymnasium_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", text_of(ROOT / "docs/training.md"), re.DOTALL)
    names = {}
    exec(example, names)
    assert names["observation"].shape == (192,)


def test_the_guides_commands_run(tmp_path, monkeypatch):
    bars = plant("momentum", 53_000).bars
    hours = pd.date_range("2015-01-01", "2024-01-01", freq="h")
    columns = {name: getattr(bars, name) for name in ("open", "high", "low", "close", "volume")}
    bars_file(tmp_path, pd.DataFrame(columns, hours[hours.day_of_week < 5][: len(bars)].rename("time")).round(5))
    monkeypatch.chdir(tmp_path)
    shown = ""
    for line in re.findall(r"^tradesim (.+)$", text_of(ROOT / "docs/guide.md"), re.MULTILINE):
        done = run(*shlex.split(line))
        assert done.exit_code == 0, (line, done.output)
        shown += done.output
    assert sorted(page.parent.name for page in tmp_path.glob("*/report.html")) == ["paper", "test", "walk"]
    assert "Evidence of an edge" in shown
    assert "[EXPECTED] Its" in shown
    assert "[STOPPED]" in shown
