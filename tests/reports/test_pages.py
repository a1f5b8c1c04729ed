"""The HTML pages, in headless Chromium."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tradesim
from fixtures.small import QUICK, bars_file, made_up, printed, run
from support.learning import BRIEF, planted_market
from tradesim.evidence.backtest import Candles
from tradesim.market.synthetic import plant
from tradesim.reports import backtest as backtest_page
from tradesim.reports import widgets as curves
from tradesim.rules import Targets, crossings, sma

# Playwright turns Chromium's sandbox off by itself.
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-first-run"]
ODD_NAME = '</script><script>document.body.id="ran"</script><a href="#x">%{y}</a><b>{{7*7}}&amp;'


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("There is no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def opened(browser):
    """Opens a page, and afterwards fails if it logged anything or asked for anything but itself."""
    contexts, faults = [], []

    def open_page(path, **device):
        contexts.append(browser.new_context(offline=True, timezone_id="Asia/Tokyo", **device))
        page = contexts[-1].new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri(), timeout=120_000)
        page.wait_for_selector("body[data-ready]", timeout=120_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def traces(page, kind, place=0):
    return page.locator(f".{kind} .js-plotly-plot, .{kind}.js-plotly-plot").nth(place).evaluate("plot => plot.data")


def named(page, name, place=0):
    return next(trace for trace in traces(page, "curves", place) if trace.get("name") == name)


def column(page, place):
    return page.locator(f".trades tbody td:nth-child({place})").all_inner_texts()


def wait_until(page, condition):
    """Playwright's own way would need eval, which the page forbids."""
    for _ in range(300):
        if page.evaluate(condition):
            return
        page.wait_for_timeout(100)
    pytest.fail(f"Never true: {condition}")


def with_candles(tested):
    rising = 1.1 + 0.00001 * np.arange(len(tested.run.time))
    return replace(tested, candles=Candles(rising, rising + 0.001, rising - 0.001, rising + 0.00001))


def test_a_stored_result_has_every_part_and_the_figures_of_its_json(opened, tmp_path):
    data = bars_file(tmp_path)
    report = printed("backtest", "--strategy", "ma-cross", "--data", data, "--from", "2020-01-13")
    data.unlink()
    assert run("results", report["id"], "--out", tmp_path / "out").exit_code == 0
    page, profit = opened(tmp_path / "out/report.html"), report["metrics"]["total_net_profit"]
    assert page.locator(".label span").all_inner_texts() == [report["verdict"]]
    assert page.locator(".tiles .value").first.inner_text() == f"{profit:+,.2f}"
    assert page.locator("h2").all_inner_texts() == [
        *("Balance and equity", "Prices and deals", "Monthly returns", "Profit by hour", "Skill or luck"),
        *("All figures", "Costs and notes", "Trades"),
    ]
    equity = named(page, "Equity")
    assert (equity["x"][-1], equity["y"][-1]) == (report["last_bar"], pytest.approx(10_000 + profit))
    assert traces(page, "curves")[1]["y"] == report["evidence"]["random_traders"]["band"]["p95"]
    assert traces(page, "columns")[0]["y"] == report["evidence"]["profit_by_hour"]
    assert traces(page, "candles")[0]["high"][-3:] == pytest.approx(made_up().high[-3:].tolist())


def test_trades_sort_by_value_and_lead_to_their_candles(opened, trades_of, run_of, backtest_of, tmp_path):
    tested = backtest_of(run_of(trades_of(9, -20, 1_000, -3, *[1] * 96, commission=-0.25)))
    page = opened(tradesim.report(with_candles(tested)).save(tmp_path))
    page.get_by_role("button", name="Net profit").click()
    assert column(page, 13)[:3] == ["-20.50", "-3.50", "0.50"]
    page.get_by_role("button", name="Net profit").click()
    assert (column(page, 13)[:2], column(page, 4)[0]) == (["999.50", "8.50"], "2024-01-01 04:00")
    page.locator(".trades tbody tr").first.click()
    _, stops, targets, _, _, longs, shorts, won, lost = traces(page, "candles")
    assert (longs["x"][:3], shorts["x"]) == ([0, 2, 4], [])
    assert (won["x"][:2], won["y"][:2], lost["x"]) == ([1, 5], [1.10009, 1.11], [3, 7])
    assert (set(stops["y"]), set(targets["y"])) == ({1.09, None}, {None})
    page.get_by_role("button", name="Last").click()
    assert column(page, 13)[-1] == "-20.50"


def test_ten_years_draw_few_points_and_keep_a_fall_of_one_bar(opened, trades_of, run_of, backtest_of, tmp_path):
    deals = trades_of(*[1, -1] * 15_600)
    equity = deals.balance.copy()
    equity[33_333] = 4_000
    page = opened(tradesim.report(with_candles(backtest_of(run_of(deals, equity)))).save(tmp_path))
    assert (min(named(page, "Equity")["y"]), min(named(page, "Drawdown %")["y"])) == (4_000, -60)
    assert len(named(page, "Equity")["y"]) < 1_500
    page.locator(".candles").get_by_role("button", name="All").click()
    candles = traces(page, "candles")[0]
    assert (len(candles["x"]), max(candles["high"])) == (400, pytest.approx(1.101 + 0.62399))
    assert "156 bars a candle · 31,200 trades: zoom in" in page.locator(".candles .controls").inner_text()
    assert page.locator("body *").count() < 5_000

    zoom = "plot => Plotly.relayout(plot, {'xaxis.range': ['2025-01-01', '2025-01-02']})"
    page.locator(".curves .js-plotly-plot").first.evaluate(zoom)
    assert named(page, "Equity")["x"] == [str(time) for time in pd.date_range("2025-01-01", periods=26, freq="h")]


def test_dragging_zooms_and_a_double_click_goes_back(opened, trades_of, run_of, backtest_of, tmp_path):
    page = opened(tradesim.report(with_candles(backtest_of(run_of(trades_of(*[1] * 150))))).save(tmp_path))
    for plot, whole in ((".curves .js-plotly-plot", 301), (".candles .js-plotly-plot", 300)):
        points = f"document.querySelector('{plot}').data[0].x.length"
        before = page.evaluate(points)
        page.locator(plot).hover(position={"x": 300, "y": 100})
        page.mouse.down()
        box = page.locator(plot).bounding_box()
        page.mouse.move(box["x"] + 500, box["y"] + 100, steps=3)
        page.mouse.up()
        wait_until(page, f"{points} < {before / 3}")
        page.mouse.dblclick(box["x"] + 400, box["y"] + 100)
        wait_until(page, f"{points} == {whole}")


def test_more_bars_than_a_page_holds_keep_their_extremes(monkeypatch, trades_of, run_of, backtest_of):
    for module in (curves, backtest_page):
        monkeypatch.setattr(module, "MOST_POINTS", 16)
    equity = np.full(50, 10_000.0)
    equity[21] = 7_000
    sections = backtest_page.backtest_document(with_candles(backtest_of(run_of(trades_of(), equity)))).sections
    assert [min(curve["y"]) for curve in sections[0].widget.data()["curves"]] == [7_000, 7_000, -30]
    candles = sections[1].widget.data()
    assert (candles["merged"], len(candles["open"])) == (4, 13)
    assert [candles[name][-1] for name in ("open", "high", "low", "close")] == [1.10048, 1.10149, 1.09948, 1.1005]


def test_users_names_stay_text(opened, trades_of, run_of, backtest_of, tmp_path):
    text = {"trader": ODD_NAME, "source": ODD_NAME, "notes": (ODD_NAME + "\ud800",), "parameters": {ODD_NAME: 1}}
    result = tradesim.report(with_candles(backtest_of(run_of(trades_of()), **text)))
    (tmp_path / "card.html").write_text(f"{result._repr_html_()}<body data-ready>", encoding="utf-8")
    for path in (result.save(tmp_path / "one"), tmp_path / "card.html"):
        page = opened(path)
        assert page.inner_text("body").count(ODD_NAME) == 4
        assert page.locator("#ran, a").count() == 0

    page = opened(tradesim.compare(result, result).save(tmp_path / "two"))
    page.locator(".curves .js-plotly-plot").evaluate(
        "plot => Plotly.Fx.hover(plot, [{curveNumber: 0, pointNumber: 1}])"
    )
    page.wait_for_selector(".hoverlayer text")
    assert "<b>{{7*7}}&amp;" in page.locator(".hoverlayer").text_content()
    assert page.locator("#ran, a").count() == 0


def test_a_models_page_has_its_curves(opened, tmp_path):
    model = tradesim.train(tradesim.load_market(), "bac", end="2020-02-03", settings=QUICK | {"validation_share": 0.2})
    assert model.id in run("models", model.id, "--out", tmp_path).stdout
    page = opened(tmp_path / "report.html")
    updates, learning, validation = map(list, zip(*model.card.account_profits(), strict=True))
    assert named(page, "Learning")["y"] + named(page, "Validation")["y"] == pytest.approx(
        learning + validation, abs=0.01
    )
    assert (named(page, "Learning")["x"], named(page, "Saved")["x"]) == (updates, [model.card.chosen_updates])
    assert page.locator(".label b").all_inner_texts() == ["NOT A TEST", "SYNTHETIC"]
    assert tradesim.report(model).checkpoints.validation_profit.tolist() == validation


def test_a_walk_forwards_page_has_its_folds_and_seeds(opened, tmp_path):
    market = tradesim.load_market(made_up(), symbol="EURUSD")
    walked = tradesim.report(tradesim.walk_forward(market, strategy="random", folds=2, seeds=2))
    study, page = walked.to_dict(), opened(walked.save(tmp_path))
    assert page.locator("h2").all_inner_texts()[:3] == ["Balance and equity", "Folds", "Seeds"]
    profits = page.locator("section:has(h2:text-is('Folds')) td:nth-child(5)").all_inner_texts()
    assert profits == [f"{fold['net_profit']:+,.2f}" for fold in study["folds"]]
    assert named(page, "Equity of each seed", 1)["y"][-1] == pytest.approx(
        10_000 + 100 * study["seeds"][1]["return_pct"]
    )


def test_a_reproductions_page_has_the_article_beside_the_seeds(opened, tmp_path):
    bars = plant(count=4_000).bars
    columns = {name: getattr(bars, name) for name in ("open", "high", "low", "close", "volume")}
    frame = pd.DataFrame(columns, pd.to_datetime(bars.time, unit="s") + pd.Timedelta(weeks=151))
    study = tradesim.reproduce(
        tradesim.load_market(frame, symbol="EURUSD"), "bac", seeds=1, recipe="default", settings=QUICK
    )
    page = opened(tradesim.report(study).save(tmp_path))
    assert page.locator("tbody tr").first.inner_text().split()[:4] == ["The", "article", "3.0", "3.12"]
    sampled = study.seeds[0].figures["out_of_sample", "sampled", "default"]["return_pct"]
    assert named(page, "Equity of each seed: sampled policy, default costs")["y"][-1] == pytest.approx(
        10_000 + 100 * sampled, abs=0.01
    )
    assert "not an edge" in page.locator("section").nth(1).inner_text()


@pytest.fixture(scope="module")
def breakout_page(tmp_path_factory):
    def guarded(bars):
        return Targets(crossings(sma(bars, 20), sma(bars, 90)), stop=0.02, take_profit=0.03)

    folder = tmp_path_factory.mktemp("page")
    return tradesim.backtest(strategy=guarded, workspace=folder / "workspace").save(folder / "out")


def test_the_keyboard_opens_a_trade_which_is_named_with_its_levels_in_view(opened, breakout_page):
    page = opened(breakout_page)
    row = page.locator(".trades tbody tr").nth(3)
    row.focus()
    page.keyboard.press("Enter")
    ticket, *_, stop, target = row.locator("td").all_inner_texts()[:9]
    assert page.locator(".named").inner_text().startswith(f"Ticket {ticket}: ")
    assert page.locator(".trades tr.picked").count() == 1
    low, high = page.locator(".candles .js-plotly-plot").evaluate("plot => plot.layout.yaxis.range")
    assert low < min(float(stop), float(target)) < max(float(stop), float(target)) < high
    assert page.locator(".candles .annotation-text").all_text_contents() == [f"stop {stop}", f"target {target}"]


def test_a_printed_chart_reaches_the_last_date(opened, breakout_page):
    page = opened(breakout_page, viewport={"width": 1_400, "height": 900})
    # As on paper, where the page narrows and no script runs afterwards.
    page.emulate_media(media="print")
    ends = page.evaluate(
        """() => {
          document.body.style.width = "700px";
          const card = document.querySelector(".curves").closest("section").getBoundingClientRect();
          const curve = document.querySelector(".curves .scatterlayer").getBoundingClientRect();
          return [curve.right, card.right, getComputedStyle(document.querySelector(".legend i")).printColorAdjust];
        }"""
    )
    assert ends[1] - 60 < ends[0] <= ends[1] <= 700
    assert ends[2] == "exact"


def test_on_a_phone_a_swipe_scrolls_a_zoom_resets_and_the_main_columns_are_in_view(opened, breakout_page):
    page = opened(breakout_page, viewport={"width": 380, "height": 700}, has_touch=True, is_mobile=True)
    chart, touches = page.locator(".curves").first, page.context.new_cdp_session(page)
    chart.scroll_into_view_if_needed()
    before, top = page.evaluate("scrollY"), chart.bounding_box()["y"] + 220
    for kind, lift in (("Start", 0), *(("Move", 20 * step) for step in range(1, 8)), ("End", None)):
        points = [] if lift is None else [{"x": 200, "y": top - lift}]
        touches.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    wait_until(page, f"scrollY > {before + 60}")

    def dates():
        return chart.locator(".js-plotly-plot").evaluate("plot => plot.layout.xaxis.range")

    whole = dates()
    chart.get_by_text("Zoom in").click()
    assert dates() != whole
    chart.get_by_text("All", exact=True).click()
    assert dates() == whole
    for cell in (page.locator("td.main").first, page.locator(".trades td:last-child").first):
        box = cell.bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] <= 380


def test_dark_mode_redraws_the_charts_without_a_reload(opened, breakout_page):
    page = opened(breakout_page)
    page.emulate_media(color_scheme="dark")
    wait_until(
        page, "[...document.querySelectorAll('.js-plotly-plot')].every(plot => plot.layout.font.color === '#97a3b6')"
    )
    assert named(page, "Equity")["line"]["color"] == "#6199ff"


def test_an_agents_page_shows_what_it_does_beside_linear(opened, tmp_path):
    market = planted_market(plant("momentum", 1_500).bars)
    tested = tradesim.load_result(tradesim.backtest(market, agent="bac", settings=BRIEF | {"validation_share": 0}).id)
    page = opened(tested.save(tmp_path / "out"))
    wanted = {"What it reacts to", "Position", "Forecast against cost", "Learning curve"}
    assert wanted <= set(page.locator("h2").all_inner_texts())
    linear = tradesim.backtest(market, agent="linear").metrics.final_balance
    assert named(page, "linear, on the same forecast")["y"][-1] == linear != 10_000


def test_a_stored_walk_forward_keeps_its_folds_and_seeds_and_marks_them(opened, tmp_path):
    walk = tradesim.walk_forward(strategy="random", vary={"chance": "0.1,0.2"}, folds=3, seeds=2, train_bars=300)
    stored = tradesim.load_result(walk.backtest.id)
    assert stored.to_dict() == tradesim.report(walk).to_dict()
    assert stored.study.seeds[1].run.deals.price.tolist() == walk.seeds[1].run.deals.price.tolist()
    page = opened(stored.save(tmp_path / "out"))
    assert page.locator(".curves").first.locator(".annotation-text").all_text_contents() == [
        "Fold 1",
        "Fold 2",
        "Fold 3",
    ]


def test_a_sweeps_heat_map_has_each_cell_and_marks_the_pick(opened, tmp_path):
    study = tradesim.tune(strategy="ma-cross", vary={"fast": "1,2", "slow": "2,5,9"}, trials="all")
    heat, picked, _ = traces(opened(tradesim.report(study).save(tmp_path / "out")), "heat")
    assert [value for row in heat["z"] for value in row] == [study.yearly(trial.score) for trial in study.trials]
    assert heat["z"][picked["y"][0]][picked["x"][0]] == study.yearly(study.best.score)
