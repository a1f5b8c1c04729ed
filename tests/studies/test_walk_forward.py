import subprocess
import sys
from dataclasses import asdict, replace

import backtrader as bt
import numpy as np
import pytest
from study_tools import TINY, market_of, planted, written

import tradesim
from fixtures.small import assignments, bars_file, printed, refusal, run, stored
from support.markets import make_market
from tradesim.base.errors import TradesimError
from tradesim.data.bars import format_time
from tradesim.jobs.traders.agent import AgentTrader
from tradesim.jobs.walk_forward.folds import cut_tests, plan_folds
from tradesim.jobs.walk_forward.job import walk_forward
from tradesim.market.synthetic import plant
from tradesim.reports.walk_forward import summary
from tradesim.workspace.cards import job_shelf
from tradesim.workspace.folder import Workspace

AGENT = {"agent": "bac", "settings": TINY, "folds": 2, "train_bars": 300}


class OneLot(bt.Strategy):
    def next(self):
        if not self.position:
            self.buy(size=100_000)


def one_lot_through(*folds, **terms):
    """Folds of ten bars, each given by its first bars, after which the price stays at the last close."""
    candles = [1.1, *(bar for fold in folds for bar in [*fold, *[np.ravel(fold[-1])[-1]] * (10 - len(fold))])]
    market = make_market(candles, **terms)
    return walk_forward(market, strategy=OneLot, start=format_time(market.bars.time[1]), folds=len(folds))


def test_rolling_and_anchored_folds():
    tests = cut_tests(range(600, 905), None, 100)
    assert tests == [range(600, 700), range(700, 800), range(800, 905)]
    assert cut_tests(range(600, 701), 2, None) == [range(600, 650), range(650, 701)]

    def trainings(train_bars, anchored):
        return [fold.training for fold in plan_folds(planted(), tests, 53, 12_000, train_bars, 10, anchored)]

    assert trainings(300, False) == [range(290, 590), range(390, 690), range(490, 790)]
    assert trainings(300, True) == [range(290, 590), range(290, 690), range(290, 790)]
    assert trainings(None, False) == [range(53, 590), range(153, 690), range(253, 790)]


def test_drawdown_runs_from_a_peak_inside_a_bar_of_one_fold_to_a_trough_in_another():
    # A point is one dollar: up to 13,000 inside a bar, 11,000 at the fold's end, then down to 9,500 inside a bar.
    study = one_lot_through([(1.1, 1.13, 1.1, 1.11)], [1.11], [(1.11, 1.11, 1.095, 1.105)])
    run = study.backtest.run
    assert [(fold.opening_balance, fold.net_profit) for fold in study.seeds[0].folds] == [
        (10_000, 1_000),
        (11_000, 0),
        (11_000, -500),
    ]
    assert asdict(run.equity_drawdown) == pytest.approx(
        {"absolute": 500, "maximal": 3_500, "maximal_pct": 350 / 13, "relative": 3_500, "relative_pct": 350 / 13}
    )
    assert run.deals.balance.tolist() == [10_000, 11_000, 11_000, 11_000, 11_000, 10_500]
    assert run.deals.details.ticket.tolist() == [1, 1, 2, 2, 3, 3]


def test_with_no_costs_a_position_held_through_the_folds_equals_one_backtest():
    market = planted("none", spread=0)
    whole = tradesim.backtest(market, strategy="buy-and-hold", start="2020-01-13").backtest.run
    joined = walk_forward(market, strategy="buy-and-hold", start="2020-01-13", folds=13).backtest.run
    assert joined.equity == pytest.approx(whole.equity)
    assert asdict(joined.equity_drawdown) == pytest.approx(asdict(whole.equity_drawdown))


def test_an_account_too_poor_for_the_margin_misses_the_recovery():
    study = one_lot_through([1.1, (1.1, 1.1, 1.008, 1.008)], [1.008, (1.008, 1.2, 1.008, 1.2)])
    assert study.backtest.run.balance[-1] == 800
    assert study.backtest.run.refused_orders == {"not enough margin": 10}


def test_a_debt_is_not_forgotten():
    study = one_lot_through([1.1, 0.95], [0.95, (0.95, 1.2, 0.95, 1.2)])
    assert study.backtest.run.equity[10:].tolist() == [-5_000] * 10
    assert study.seeds[0].folds[1].sat_out == "no money was left"
    assert study.seeds[0].figures["return_pct"] == -150
    assert any("ruined" in note for note in study.backtest.notes)


def test_orders_that_losses_shrank_to_nothing_do_not_end_the_study():
    class TenthOfTheBalance(bt.Strategy):
        def nextstart(self):
            self.buy(size=self.broker.getvalue() / 10)

    market = make_market([1.1] * 2 + [1.0] * 19)
    study = walk_forward(market, strategy=TenthOfTheBalance, start=format_time(market.bars.time[1]), folds=2)
    assert [fold.net_profit for fold in study.seeds[0].folds] == [-100, 0]


def spliced(first, second, at):
    """The bars of ``first``, then from ``at`` those of ``second``."""
    shift = round(first.open[at] - second.open[at], 5)
    columns = {
        name: np.append(getattr(first, name)[:at], getattr(second, name)[at:] + shift * (name != "volume"))
        for name in ("open", "high", "low", "close", "volume")
    }
    return replace(first, **columns)


def test_no_bar_of_the_gap_or_the_test_changes_a_training(tmp_path):
    """Fold 1 tests from bar 720, so it trains on bars before 696."""
    bars, other = plant(count=900).bars, plant("none", 900, seed=1).bars

    def weights(name, bars):
        walk_forward(market_of(bars), **AGENT, seeds=1, workspace=tmp_path / name)
        shelf = job_shelf(Workspace(tmp_path / name))
        folds = [shelf.read(entry)[1] for entry in shelf.entries()]
        return [b"".join(arrays[key].tobytes() for key in sorted(arrays)) for arrays in folds]

    original, changed = weights("original", bars), weights("changed", spliced(bars, other, 696))
    assert (original[0] == changed[0], original[1] == changed[1]) == (True, False)
    assert weights("earlier", spliced(bars, other, 500))[0] != original[0]


def test_a_fold_chooses_on_its_past_even_when_its_test_would_choose_otherwise(tmp_path):
    follows, reverses = (plant(lambda past, t, k=k: k * past.moves[t - 1], 900).bars for k in (0.6, -0.6))
    market = market_of(spliced(follows, reverses, 300))
    design = {"start": format_time(market.bars.time[300]), "folds": 2, "train_bars": 200, "gap_bars": 0}
    first, second = walk_forward(market, strategy=written(tmp_path), vary={"side": "-1,1"}, **design).seeds[0].folds
    assert (first.chosen, second.chosen) == ({"side": 1}, {"side": -1})
    assert first.net_profit < 0 < second.net_profit


def test_the_market_that_a_job_gets_holds_nothing_later():
    bars = plant(count=900).bars
    past = market_of(replace(bars, extra={"news": np.ones(900)})).before(400)
    records = (vars(past), vars(past.bars), vars(past.clock), vars(past.conversion), past.bars.extra)
    assert {len(value) for record in records for value in record.values() if isinstance(value, np.ndarray)} == {0, 400}


def test_the_report_is_of_the_first_seed_and_each_seed_stands_alone():
    market = planted()
    study, last = walk_forward(market, **AGENT), walk_forward(market, **AGENT, seed=2, seeds=1)
    returns = [seed.figures["return_pct"] for seed in study.seeds]
    assert len(set(returns)) == 3
    assert study.backtest.run is study.seeds[0].run
    assert study.over_seeds["return_pct"].mean == pytest.approx(np.mean(returns), abs=1e-4)
    assert last.backtest.run.equity.tolist() == study.seeds[2].run.equity.tolist()
    assert last.backtest.other_trials == 1

    def told(*p_values):
        return summary(
            replace(study, seeds=[replace(one, p_value=p) for one, p in zip(study.seeds, p_values, strict=True)])
        )

    assert "do not confirm" in told(0.01, 0.3, 0.5)
    assert "do not confirm" not in told(0.01, 0.02, 0.5)


@pytest.mark.parametrize(("failing", "seeds", "note"), [({0}, [1], "left out"), ({0, 1}, [0, 1], "INCOMPLETE")])
def test_a_failed_job_is_named_and_tried_again(monkeypatch, tmp_path, failing, seeds, note):
    fit = AgentTrader.fit

    def faulty(self, market, span, candidates, seed, progress):
        if seed in failing and span.stop == 696:
            raise RuntimeError("out of luck")
        return fit(self, market, span, candidates, seed, progress)

    with monkeypatch.context() as patch:
        patch.setattr(AgentTrader, "fit", faulty)
        study = walk_forward(planted(), **AGENT, seeds=2)
    assert study.failures == {f"bac fold 1 seed {seed}": "RuntimeError: out of luck" for seed in failing}
    assert [seed.seed for seed in study.seeds] == seeds
    assert note in study.backtest.notes[0]
    kept = stored(tmp_path / "workspace")
    assert not walk_forward(planted(), **AGENT, seeds=2).failures
    assert kept.items() < stored(tmp_path / "workspace").items()


def test_an_edited_helper_module_is_not_served_stored_choices(tmp_path):
    source = (tmp_path / written(tmp_path)).read_text().replace("10_000", "study_size.UNITS")
    name, chosen = written(tmp_path, f"import study_size\n{source}"), []
    for units in ("+10_000", "-10_000"):
        written(tmp_path, f"UNITS = {units}", "study_size.py")
        chosen.append(walk_forward(planted(), strategy=name, vary={"side": "-1,1"}, folds=1).seeds[0].folds[0].chosen)
    assert chosen == [{"side": 1}, {"side": -1}]


def test_a_fault_on_tested_bars_ends_the_study_and_names_the_fold():
    class Faulty(bt.Strategy):
        def next(self):
            raise ValueError("bad bar")

    with pytest.raises(TradesimError, match=r"fold 1: Faulty failed.*bad bar"):
        walk_forward(planted(), strategy=Faulty)


def test_the_command_gives_a_backtests_json_and_files(tmp_path):
    command = ("walkforward", "--agent=bac", "--data", bars_file(tmp_path), "--from=2020-02-03", "--to=2020-02-13")
    command = (*command, "--folds=2", *assignments(TINY))
    report = printed(*command, "--out", tmp_path / "out")
    assert (report["first_bar"], report["last_bar"]) == ("2020-02-03 00:00:00", "2020-02-12 23:00:00")
    assert report["folds"][0]["trained_to"] == "2020-01-31 00:00:00"
    assert report["metrics"]["total_net_profit"] == pytest.approx(sum(fold["net_profit"] for fold in report["folds"]))
    assert report["evidence"]["p_value"] == report["seeds"][0]["p_value"]
    assert len((tmp_path / "out" / "equity.csv").read_text().splitlines()) == 1 + 8 * 24
    shown = run(*command)
    assert "6 of 6 jobs had finished" in shown.stderr
    assert max(map(len, shown.stdout.splitlines())) <= 80
    assert "IQM" in shown.stdout


def test_a_printing_strategy_leaves_only_json_and_needs_no_torch(tmp_path):
    script = (
        "import sys; from tradesim.commands import main; main(standalone_mode=False); assert 'torch' not in sys.modules"
    )
    options = ["--strategy", written(tmp_path), "--data", bars_file(tmp_path), "--vary=lag=1,2", "--json"]
    for command in ("walkforward", "tune"):
        done = subprocess.run([sys.executable, "-c", script, command, *options], capture_output=True, text=True)
        assert (done.returncode, done.stdout[0], done.stdout[-2]) == (0, "{", "}"), done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "Say what to test"),
        ("--agent=bac --vary=rounds=1,2", "tradesim tune"),
        ("--agent=bac --from=2020-01-06", "move it later"),
        ("--agent=bac --train-bars=5000", "lower --train-bars"),
        ("--agent=bac --seeds=0", "--seeds must be"),
        ("--agent=bac --folds=99999999999", "--folds must be"),
        ("--agent=bac --folds=100", "fewer --folds"),
        ("--agent=bac --folds=2 --test-bars=50", "either --folds or --test-bars"),
        ("--agent=bac --gap-bars=-1", "--gap-bars must be"),
        ("--agent=bac --jobs=2 --cluster=tcp://127.0.0.1:1", "either --jobs or --cluster"),
        ("--strategy=ma-cross --vary=fsat=1,2", "Did you mean fast"),
        ("--strategy=ma-cross --vary=fast", "KEY=RANGE"),
        ("--strategy=ma-cross --vary=fast=1 --vary=fast=2", "twice"),
        ("--strategy=ma-cross --vary=fast=1,2 --set=fast=3", "both varied and fixed"),
        ("--strategy=ma-cross --vary=fast=50,60", "No combination ran"),
        ("--strategy=random --vary=seed=1..9", "luckiest"),
        ("--strategy=missing.py", "Cannot read"),
    ],
)
def test_refusals(tmp_path, options, cause):
    assert cause in refusal("walkforward", "--data", bars_file(tmp_path), *options.split())


def test_a_policy_of_another_library_is_walked_forward_with_only_earlier_bars():
    market, seen = tradesim.load_market(), []

    def follower(env, seed):
        seen.append((seed, env.span.stop))
        return lambda observation: np.array([1, 1, 1, -1, 1, 1] if observation[0] > 0 else [-1, 1, 1, 1, 1, 1])

    study = tradesim.walk_forward(market, learner=follower, folds=2, seeds=2, gap_bars=0)
    assert sorted(seen) == [(0, 12_000), (0, 13_500), (1, 12_000), (1, 13_500)]
    assert study.backtest.trader == "follower"
    assert study.backtest.verdict.startswith("Evidence of an edge")  # The synthetic market has momentum.
    assert not tradesim.list_stored("studies"), "Storing another library's object would need a pickle."


def test_the_drawdown_limit_counts_from_the_peak_of_all_folds():
    def loser(env, seed):
        return lambda observation: np.array([1, 1, 1, -1, 1, 1] if observation[0] < 0 else [-1, 1, 1, 1, 1, 1])

    study = tradesim.walk_forward(None, learner=loser, test_bars=100, seeds=1, max_drawdown=20)
    run, folds = study.backtest.run, study.seeds[0].folds
    assert max(fold.figures["equity_dd_pct"] for fold in folds if fold.figures) < 15
    assert 20 <= run.equity_drawdown.relative_pct < 21
    assert not run.lots[run.time >= run.halted_time].any()
    assert folds[-1].sat_out == "it had passed its drawdown limit"
