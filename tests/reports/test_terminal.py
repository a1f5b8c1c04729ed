import io
import re
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

import tradesim
from tradesim import load_market
from tradesim.evidence.backtest import ModelUsed
from tradesim.reports.backtest import backtest_document
from tradesim.reports.chart import draw_curve
from tradesim.reports.terminal import show_document


def shown(backtest, width=80, encoding="utf-8", full=True, **options):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding=encoding, newline="\n")
    show_document(
        backtest_document(backtest), Console(file=pipe, width=width, **{"force_terminal": False} | options), full=full
    )
    pipe.seek(0)
    return pipe.read()


def words(text):
    return " ".join(text.split())


@pytest.fixture
def backtest(trades_of, run_of, backtest_of):
    run = run_of(trades_of(30, 10, -20), ambiguous_bars=2, refused_orders={"no_margin": 3}, spread_paid=30.0)
    return backtest_of(run, notes=("The clock was inferred.",))


def test_the_details_come_first_and_the_headline_last(backtest):
    text = words(shown(backtest))
    expected = [
        "1 note, 3 refused orders, 2 ambiguous bars",
        "10,040.00┤",
        "Gross profit 40.00",
        "Costs assumed Spread of 10 points",
        "Costs paid spread and slippage 30.00, commission 0.00, swap 0.00",
        "Refused orders no margin: 3",
        "Ambiguous bars 2",
        "Notes The clock was inferred.",
    ]
    places = [text.index(part) for part in expected]
    assert places == sorted(places)
    assert text.endswith("Average win / loss 20.00 / -20.00 Trades 3 Largest win / loss 30.00 / -20.00 Round trips 3")
    assert "IN-SAMPLE" not in text
    assert "SYNTHETIC" not in text


def test_in_sample_and_synthetic_are_said_before_any_figure(backtest):
    model = ModelUsed("smac-7", 1_672_531_200, 1_704_153_600)
    top = words(shown(replace(backtest, in_sample=True, synthetic=True, model=model), full=False))
    top = top.partition("Net profit")[0]
    for part in ("[IN-SAMPLE]", "[SYNTHETIC]", "--data FILE", "smac-7, trained from 2023-01-01 until 2024-01-02"):
        assert part in top


def test_by_default_a_test_shows_its_title_once_and_no_details(backtest):
    lines = shown(backtest, full=False).splitlines()
    assert len(lines) <= 24
    assert [line for line in lines if " on EURUSD H1" in line] == lines[:1]
    text = words(" ".join(lines))
    assert all(part in text for part in ("10,040.00┤", "The clock was inferred.", "Profit factor 2.00", "--full"))
    assert "Gross profit" not in text


@pytest.mark.parametrize("width", [80, 140])
def test_the_last_screen_holds_the_summary_at_its_longest(trades_of, run_of, width):
    tested = tradesim.backtest(load_market(), strategy="random", end="2020-01-09").backtest
    run = run_of(trades_of(-500_000.25, 9_500_000.5, -9_000_000.75, deposit=1e6), ambiguous_bars=2)
    model, source = ModelUsed("smac-0685efb4", 1_672_534_800, 1_704_157_200), "EURUSD_H1_201501020900_202312292300.csv"
    changes = {"run": run, "model": model, "source": source, "in_sample": True, "other_trials": 12, "id": "test-1"}
    lines = shown(replace(tested, **changes), width, full=False).splitlines()
    screen = words(" ".join(lines[-23:]))  # The prompt takes a row.
    for part in ("[IN-SAMPLE]", "[SYNTHETIC]", "Net profit -0.50", "Luck, all", "[VERDICT]"):
        assert part in screen
    assert max(map(len, lines)) <= width


def test_headline_shows_the_steepest_fall_with_its_own_money(trades_of, run_of, backtest_of):
    text = words(shown(backtest_of(run_of(trades_of(-50, 950, -100, deposit=100.0)))))
    assert "Equity drawdown 50.00 (50.00%)" in text
    assert "Equity DD maximal 100.00 (10.00%)" in text


@pytest.mark.parametrize("width", [50, 80, 140])
def test_large_figures_are_whole_and_lines_fit(trades_of, run_of, backtest_of, width):
    text = shown(backtest_of(run_of(trades_of(123_456_789.12, -23_456_789.12, deposit=1e9))), width)
    assert "123,456,789.12 / -23,456,789.12" in words(text)
    assert max(map(len, text.splitlines())) <= width


def test_a_run_without_trades_shows_dashes(trades_of, run_of, backtest_of):
    text = words(shown(backtest_of(run_of(trades_of()))))
    assert "Net profit 0.00 (0.00%) Profit factor - " in text
    assert "No trades were made" in text


def test_a_stop_out_is_noted(backtest):
    details = replace(backtest.run.deals.details, reason=np.array(["order"] * 5 + ["stop_out"]))
    run = replace(backtest.run, deals=replace(backtest.run.deals, details=details))
    assert "a stop-out closed 1 position" in words(shown(replace(backtest, run=run)))


def test_users_text_is_neither_markup_nor_escape_codes(backtest):
    name = "[bold]x[/nope]:smile:\x1b[2J"
    text = shown(replace(backtest, trader=name, source=name, notes=(name,), parameters={"p": name}), 140)
    assert text.count(r"[bold]x[/nope]:smile:\x1b[2J") == 4
    assert "\x1b" not in text


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_legacy_code_page_gets_a_plain_report(backtest, encoding):
    text = shown(replace(backtest, trader="Ж", notes=("日",)), encoding=encoding)
    assert text.isascii()
    assert "**" in text


def test_no_color_leaves_colours_out(backtest):
    colour, terminal = re.compile(r"\x1b\[(\d+;)*3\dm"), {"force_terminal": True, "color_system": "standard"}
    assert colour.search(shown(backtest, no_color=False, **terminal))
    assert not colour.search(shown(backtest, no_color=True, **terminal))


def test_only_a_warnings_name_is_reversed(backtest):
    text = shown(replace(backtest, synthetic=True), no_color=True, force_terminal=True, color_system="standard")
    assert re.findall(r"\x1b\[1;7m([^\x1b]*)", text) == ["[SYNTHETIC]"]


def test_a_fall_of_one_bar_shows_in_a_long_curve():
    money = np.full(100_000, 10_000.0)
    money[54_321] = 4_000
    lines = draw_curve(3_600 * np.arange(len(money)), money, 80, ascii_only=True)
    assert "*" in next(line for line in lines if "4,000" in line)
