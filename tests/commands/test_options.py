import click
import pytest
from click.testing import CliRunner

from tradesim.commands.options import choice_options, market_options, read_settings


def received(*arguments):
    seen = {}
    command = click.command()(market_options(choice_options(lambda **given: seen.update(given))))
    return seen, CliRunner().invoke(command, arguments)


def test_risk_options_are_settings_wherever_they_stand():
    seen, _ = received("--risk", "10", "--set", "rounds=2", "--max-drawdown", "30.5", "--side", "long")
    assert read_settings(None, seen["assignments"]) == {"rounds": 2, "risk": 10, "max_drawdown": 30.5, "side": "long"}
    assert "risk" not in seen
    assert received()[0]["assignments"] == ()


@pytest.mark.parametrize("option", ["--detail", "--symbols", "--config", "--rate"])
def test_a_second_file_is_refused_and_not_dropped(option):
    assert str(received(option, "a")[0][option[2:]]) == "a"
    _, result = received(option, "a", option, "b")
    assert result.exit_code == 2
    assert f"{option} was given 2 times" in result.stderr


def test_a_commission_is_passed_on_as_given():
    assert received("--commission", "0.05%")[0]["commission"] == "0.05%"
