from dataclasses import replace

import numpy as np
import pytest

import tradesim
from support.learning import BRIEF, SPAN, brief_trainer, flat_weights, planted_market, trained
from tradesim.data.bars import format_time
from tradesim.market.synthetic import plant
from tradesim.replay.passes import Pass
from tradesim.training.trainer import Checkpoint, DivergedError
from tradesim.workspace.cards import model_shelf
from tradesim.workspace.folder import Workspace

AGENTS = ["bac", "smac"]
LEARNING_END = 500


def changed_from(bar):
    """The usual market, with other prices and volumes from ``bar`` on."""
    bars, other = planted_market().bars, plant("reversal", 800, seed=99).bars
    columns = ("open", "high", "low", "close", "volume")
    spliced = {name: np.concatenate([getattr(bars, name)[:bar], getattr(other, name)[bar:]]) for name in columns}
    return planted_market(replace(bars, **spliced))


def dates(market, span):
    return {"start": format_time(market.bars.time[span.start]), "end": format_time(market.bars.time[span.stop])}


def learned(trainer):
    fitted = [np.ravel(part) for name, part in trainer.policy.arrays().items() if not name.startswith("actor")]
    return np.concatenate([*fitted, flat_weights(trainer.learner)])


@pytest.mark.parametrize("agent", AGENTS)
def test_validation_bars_only_choose_the_checkpoint(agent):
    usual, other = trained(agent), trained(agent, changed_from(LEARNING_END))
    assert np.array_equal(learned(usual), learned(other))
    assert [point.learning_profit for point in usual.checkpoints] == [p.learning_profit for p in other.checkpoints]
    assert not np.array_equal(learned(usual), learned(trained(agent, changed_from(LEARNING_END - 1))))


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("min_profit", [None, -1_500])
def test_later_bars_do_not_reach_a_model_through_a_longer_store(agent, min_profit, tmp_path):
    def model(market, name, **settings):
        folder = tmp_path / name
        tradesim.collect(market, 12, **dates(market, range(100, 790)), min_profit=min_profit, workspace=folder)
        made = tradesim.train(market, agent, **dates(market, SPAN), settings=BRIEF | settings, workspace=folder)
        return np.concatenate([made.policy.scaler.feature_spread, flat_weights(made.policy.actor)])

    assert np.array_equal(model(planted_market(), "usual"), model(changed_from(SPAN.stop), "later"))
    # With one checkpoint there is nothing to choose, so even the validation bars must leave no trace.
    single = {"rounds": 1, "checkpoint_updates": 100}
    assert np.array_equal(model(planted_market(), "a", **single), model(changed_from(LEARNING_END), "b", **single))


@pytest.mark.parametrize(("stored_bars", "used", "played"), [(400, 50, 0), (100, 2, 8)])
def test_passes_on_a_part_of_the_span_do_not_crowd_out_the_rest(stored_bars, used, played):
    # A quarter of the span is due a quarter of 8 passes of 60 bars, which two of these provide.
    stored = [Pass(100, np.ones((stored_bars + 1, 5)), np.zeros((stored_bars, 6), np.float32), False)] * 50
    trainer = brief_trainer("bac", stored=stored)
    assert (len(trainer._stored_passes), len(trainer._collect())) == (used, played)


def test_stored_passes_are_learned_from(tmp_path):
    market = planted_market()
    tradesim.collect(market, 12, **dates(market, range(100, 790)), workspace=tmp_path / "stored")
    models = [
        tradesim.train(market, "bac", **dates(market, SPAN), settings=BRIEF, workspace=tmp_path / name)
        for name in ("stored", "empty")
    ]
    assert not np.array_equal(*(flat_weights(model.policy.actor) for model in models))


def test_the_best_settled_checkpoint_on_validation_is_kept():
    trainer = brief_trainer("bac", settling_updates=5)
    trainer.checkpoints = [Checkpoint(3, 0, 900), Checkpoint(6, 0, 20), Checkpoint(9, 0, 20), Checkpoint(12, 999, 10)]
    assert trainer.best.updates == 9
    trainer.checkpoints = [Checkpoint(updates, 0, None) for updates in (6, 9, 12)]
    assert trainer.best.updates == 12


def test_the_kept_actor_is_the_chosen_checkpoints():
    trainer = trained("bac", dead_zone=0)
    assert len({point.validation_profit for point in trainer.checkpoints}) == 4
    run = trainer.policy.test(planted_market(), range(LEARNING_END, SPAN.stop)).run
    assert run.balance[-1] - 10_000 == pytest.approx(max(point.validation_profit for point in trainer.checkpoints))


@pytest.mark.parametrize("agent", AGENTS)
def test_a_nan_stops_training_and_leaves_the_last_good_model(agent, tmp_path, monkeypatch):
    market, learner_type = planted_market(), type(brief_trainer(agent).learner)
    update = learner_type.update

    def spoiled_update(learner, batch, optimiser):
        update(learner, batch._replace(reward=batch.reward * (np.nan if learner.updates == 7 else 1)), optimiser)

    monkeypatch.setattr(learner_type, "update", spoiled_update)
    with pytest.raises(DivergedError, match=rf"NaN.*saved as {agent}-"):
        tradesim.train(market, agent, **dates(market, SPAN), settings=BRIEF, workspace=tmp_path)
    shelf = model_shelf(Workspace(tmp_path))
    card, arrays = shelf.read(*shelf.entries())
    assert card.chosen_updates <= 6
    assert not any(np.isnan(array).any() for array in arrays.values())


@pytest.mark.parametrize("agent", AGENTS)
def test_a_runaway_learning_rate_is_a_clear_error(agent):
    with pytest.raises(DivergedError):
        trained(agent, learning_rate=1e9)


@pytest.mark.parametrize("agent", AGENTS)
def test_bars_without_volume_or_movement_still_train(agent):
    bars = planted_market().bars
    still = np.full(len(bars), 1.1)
    for changes in ({"volume": np.zeros(len(bars))}, dict.fromkeys(("open", "high", "low", "close"), still)):
        assert np.isfinite(flat_weights(trained(agent, planted_market(replace(bars, **changes))).learner)).all()
