import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tradesim.commands import main

DEALS = """\
time,deal,symbol,type,direction,volume,price,commission,swap,profit,balance
2024.03.01 00:00:00,1,,balance,,,,0.00,0.00,1000.00,1000.00
2024.03.04 10:00:00,2,EURUSD,buy,in,0.10,1.10000,0.00,0.00,0.00,1000.00
2024.03.04 12:00:00,3,EURUSD,sell,out,0.10,1.10300,0.00,0.00,30.00,1030.00
"""
NEED_TICKS = ("bars", "ticks", "equity_dd", "margin_level", "recovery_factor", "sharpe_ratio", "corr_")


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)])


@pytest.fixture
def deals_file(tmp_path):
    path = tmp_path / "[b]deals.csv"
    path.write_text(DEALS)
    return path


def test_report_shows_the_figures_and_what_deals_cannot_tell(deals_file):
    text = " ".join(report(deals_file).stdout.split())
    assert text.startswith("[b]deals.csv 2 deals in EURUSD")
    assert "Deposit 1,000.00" in text
    assert "Net profit +30.00 (+3.00%)" in text
    assert "Profit factor - " in text
    assert "Equity drawdown - " in text
    assert "the equity drawdown is unknown" in text


def test_json_is_all_that_is_printed(deals_file):
    printed = json.loads(report(deals_file, "--json").stdout)
    assert (printed["symbols"], printed["metrics"]["total_net_profit"]) == (["EURUSD"], 30)
    assert printed["metrics"]["profit_factor"] is None


def test_out_writes_a_page_but_never_over_the_report_beside_the_list(deals_file, tmp_path):
    assert report(deals_file, "--out", tmp_path).exit_code == 0
    assert b"+3.00% on 1,000.00" in (tmp_path / "report.html").read_bytes()
    assert "would replace the report" in report(deals_file, "--out", tmp_path).stderr


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_a_path_that_is_no_file_exits_with_2(tmp_path, name):
    result = report(tmp_path / name, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "is not a file" in result.stderr or "does not exist" in result.stderr


def test_a_report_imports_nothing_heavy(deals_file):
    script = (
        "import sys; from tradesim.commands import main; main(['report', sys.argv[1]], standalone_mode=False);"
        "print(sorted({'torch', 'numba', 'scipy', 'pandas', 'backtrader'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script, deals_file], capture_output=True, check=True)
    assert done.stdout.splitlines()[-1] == b"[]"


@pytest.mark.parametrize("pattern", [*(f"{number:02}_*.deals.csv" for number in range(1, 11)), "01_*.html"])
def test_figures_match_metatraders_own(real_data, pattern):
    (path,) = (real_data / "mt5_reports").glob(pattern)
    printed = json.loads(path.with_name(path.name.split(".")[0] + ".summary.json").read_bytes())["summary"]
    ours = json.loads(report(path, "--json").stdout)["metrics"]
    for key, value in printed.items():
        if key.startswith(NEED_TICKS) or (key == "short_won_pct" and not printed["short_trades"]):
            assert ours[key] is None, key
        elif isinstance(value, float):
            assert ours[key] == pytest.approx(value, abs=1e-4 if key.endswith("hpr") else 0.01), key
        else:
            assert ours[key] == value, key
    recovery = ours["total_net_profit"] / printed["equity_dd_maximal"]
    assert recovery == pytest.approx(printed["recovery_factor"], abs=0.01)
