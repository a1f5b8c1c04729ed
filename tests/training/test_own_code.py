"""Models that were trained with a user's features or reward."""

import numpy as np
import pytest

from fixtures.small import TEST, TRAINING, assignments, bars_file, made_up, printed, refusal
from support.learning import SPAN, flat_weights, planted_market, trained
from tradesim import TradesimError
from tradesim.account.layout import EQUITY, LOTS
from tradesim.environments import TradingVectorEnv
from tradesim.training.memory import Memory


def notes(*arguments):
    return " ".join(printed("backtest", "--engine", "batch", *TEST, *arguments)["notes"])


def test_a_features_code_must_be_named_again_and_unchanged(tmp_path):
    file, data = tmp_path / "signals.py", ("--data", bars_file(tmp_path))
    file.write_text("def body(bars):\n    return bars.close - bars.open\n")
    named = f"--set=extra_features={file}:body"
    model = printed("train", "--agent", "bac", *data, *TRAINING, *assignments(), named)["model"]
    for asked in (("--model", model), ("--agent", "bac")):
        assert "Pass --set extra_features=signals.py:body" in refusal("backtest", *asked, *data)
        assert printed("backtest", *asked, *data, named)["model"]["id"] == model

    file.write_text("def body(bars):\n    return bars.open - bars.close\n")
    assert "has changed since" in refusal("backtest", "--model", model, *data, named)
    assert f"{model} was not used" in notes("--agent", "bac", *data, named, *assignments())


def test_a_column_must_be_read_again_and_a_change_is_noticed(tmp_path):
    mood = np.random.default_rng(0).normal(size=720)

    def data(values):
        return "--data", bars_file(tmp_path, made_up().assign(mood=values, spare=1)), "--column", "mood"

    train = ("train", "--agent", "bac", *TRAINING, *assignments(), "--set=extra_features=mood")
    model = ("--model", printed(*train, *data(mood))["model"])
    assert "Pass --column mood" in refusal("backtest", *model, *data(mood)[:2])
    assert "mood" not in notes(*model, *data(mood))
    assert "have changed" not in notes(*model, *data(mood), "--column", "spare")
    later = np.arange(720) >= 480
    assert "mood has no value on 50% of the bars" in notes(*model, *data(np.where(np.arange(720) >= 540, np.nan, mood)))
    assert "mood is far outside its training range" in notes(*model, *data(mood + 100 * later))
    mood[200] += 1
    assert "The feature mood has changed" in notes(*model, *data(mood))
    assert len(printed(*train, *data(mood))["checkpoints"]) == 4  # A new training. Training on would have 8.


def test_scale_free_features_are_stored_with_the_model(tmp_path):
    data = ("--data", bars_file(tmp_path))
    card = printed("train", "--agent", "smac", *data, *TRAINING, *assignments(features="scale_free"))
    assert card["settings"]["convolutions"] == [[16, 16, 8]]
    assert "look back 504 bars, and only 480" in notes("--agent", "smac", *data)


def paid_for_longs(outcome):
    return outcome.equity_change + 1e3 * outcome.lots


@pytest.mark.parametrize("agent", ["bac", "smac"])
def test_a_reward_is_learned_from_but_checkpoints_count_money(agent):
    trainer = trained(agent, recipe="classic", reward=paid_for_longs, dead_zone=0)
    assert not np.array_equal(
        flat_weights(trainer.learner), flat_weights(trained(agent, recipe="classic", dead_zone=0).learner)
    )
    batch = Memory(trainer._inputs, trainer._rewards, trainer._own_passes).sample(100)
    money = (batch.after - batch.before)[:, EQUITY] + 1e3 * batch.after[:, LOTS]
    learned = trainer.learner.money_rewards(batch).sum(1) * batch.bar_risk
    assert learned.numpy() == pytest.approx(money.numpy(), abs=0.01)
    run = trainer.policy.test(planted_market(), range(500, SPAN.stop)).run
    assert len(run.deals)
    assert run.balance[-1] - 10_000 == pytest.approx(max(point.validation_profit for point in trainer.checkpoints))


def test_a_model_is_tested_without_its_rewards_code(tmp_path):
    file, data = tmp_path / "reward.py", ("--data", bars_file(tmp_path))
    file.write_text("def rich(outcome):\n    return outcome.equity\n")
    model = printed("train", "--agent", "bac", *data, *TRAINING, *assignments(), f"--set=reward={file}")["model"]
    file.unlink()
    assert printed("backtest", "--agent", "bac", *data)["model"]["id"] == model


def test_the_environment_pays_the_users_reward():
    plain, own = (
        TradingVectorEnv(planted_market(), 1, settings={"pass_bars": 10, "reward": reward, "risk": None})
        for reward in (None, paid_for_longs)
    )
    for env in (plain, own):
        env.reset(seed=0)
    long = np.array([[1, 1, 1, -1, -1, -1]], np.float32)
    bonuses = [(own.step(long)[1] - plain.step(long)[1])[0] * own.interface.scaler.bar_risk[0] for _ in range(12)]
    assert bonuses == pytest.approx([1e3] * 10 + [0, 1e3])


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda outcome: outcome.profit, r"test_own_code.py, line \d+: AttributeError"),
        (lambda outcome: 1.0, "one number for each"),
        (lambda outcome: outcome.equity / 0, "NaN or infinity"),
    ],
)
def test_a_broken_reward_is_a_clear_error(rule, message):
    def reward(outcome):
        return rule(outcome)

    with pytest.raises(TradesimError, match=message):
        trained("bac", reward=reward)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("reward=sharpe", "FILE.py:function"),
        ("extra_features=missing.py:f", "Cannot read missing.py"),
        ("extra_features={file}", "Name one, as in"),
        ("extra_features={file}:onee", "Did you mean one?"),
        ("reward={file}:one,two", "must name one function"),
        ("extra_features=3", "extra_features cannot be 3"),
    ],
)
def test_code_that_is_wrongly_named_is_a_clear_error(assignment, message, tmp_path):
    (file := tmp_path / "both.py").write_text("def one(x): ...\ndef two(x): ...\n")
    assert message in refusal("train", "--agent", "bac", "--set", assignment.format(file=file))
