"""What a policy is shown, in play and in replay."""

import numpy as np
import pytest
import torch

from support.learning import SPAN, Spy, brief_trainer, planted_market
from tradesim.account.layout import EQUITY
from tradesim.account.lineup import Lineup
from tradesim.agents import find_agent
from tradesim.agents.layers import Dense
from tradesim.engines.batch import play
from tradesim.features.windows import compute_features
from tradesim.replay.passes import Pass, passes_of
from tradesim.training import acting
from tradesim.training.acting import SeparatePolicies, SharedPolicy
from tradesim.training.collecting import fresh_passes
from tradesim.training.devices import CPU, seeded, tuned_for
from tradesim.training.inputs import Inputs
from tradesim.training.memory import Memory
from tradesim.training.rewards import Rewards


@pytest.fixture
def setup():
    trainer, market = brief_trainer("bac", recipe="classic", risk=15), planted_market()
    torch.manual_seed(0)
    return market, trainer.rules, Inputs(Lineup(market, SPAN), trainer.interface, CPU)


def memory_of(setup, passes):
    interface = brief_trainer("bac", recipe="classic", risk=15).interface
    return Memory(setup[2], Rewards(Lineup(setup[0], SPAN), interface, None), passes)


def test_inputs_are_the_scaled_closed_bars_newest_first(setup):
    market, _, inputs = setup
    bars = np.array([SPAN.start, 321, SPAN.stop])
    raw = compute_features(market.bars, SPAN, 20, "pairs").inputs(bars)
    shown = inputs.market(torch.from_numpy(bars)).numpy()
    assert np.array_equal(shown[:, :180], inputs.scaler.features(raw[:, :180].reshape(3, 20, 9)).reshape(3, 180))
    assert np.array_equal(shown[:, 180:], raw[:, 180:])


@pytest.mark.parametrize("starts", [[120, 120], [100, 130, 130, 400]])
@pytest.mark.parametrize("encoded_bars", [65_536, 21])
@pytest.mark.parametrize("separate", [False, True])
def test_each_account_is_shown_its_own_bar(setup, starts, encoded_bars, separate, monkeypatch):
    monkeypatch.setattr(acting, "_ENCODED_BARS", encoded_bars)
    monkeypatch.setattr(acting, "_ENCODER_ROWS", 7)
    market, rules, inputs = setup
    spy, starts = Spy(), np.array(starts)
    policy = SeparatePolicies(spy, inputs, starts, 50) if separate else SharedPolicy(spy, inputs, starts, 50, True)
    play(Lineup(market, range(len(market.bars))), starts, 50, rules, policy)
    for step, shown in enumerate(spy.shown):
        assert torch.equal(shown[:, :184], inputs.market(torch.from_numpy(starts + step)))


def test_replay_shows_the_learner_what_the_policy_saw(setup):
    market, rules, inputs = setup
    spy, starts = Spy(), np.array([100, 300])
    played = play(
        Lineup(market, range(len(market.bars))), starts, 40, rules, SharedPolicy(spy, inputs, starts, 40, True)
    )
    batch = memory_of(setup, passes_of(played)).sample(2_000)

    shown, steps = torch.stack(spy.shown), set()
    for row in range(2_000):
        ((account, step),) = np.argwhere((played.actions == batch.action[row].numpy()).all(-1))
        steps.add((account, step))
        assert torch.allclose(torch.cat([batch.market[row], batch.account[row]]), shown[step, account], atol=1e-5)
        if step < 39:
            following = torch.cat([batch.next_market[row], batch.next_account[row]])
            assert torch.allclose(following, shown[step + 1, account], atol=1e-5)
        bar = starts[account] + step
        assert batch.lot_gain[row] == pytest.approx((market.bars.close[bar] - market.bars.open[bar]) * 1e5, abs=1e-3)
        assert batch.after[row, EQUITY] == pytest.approx(played.book.history[account, step + 1, EQUITY])
    assert len(steps) == 80  # The first and last steps of the newest pass too.


def test_only_the_last_step_of_a_ruined_pass_is_terminal(setup):
    def numbered(first_bar, ruined, number):
        actions = np.arange(number, number + 3, dtype=np.float32)[:, None].repeat(6, 1)
        return Pass(first_bar, np.ones((4, 5)), actions, ruined)

    batch = memory_of(setup, [numbered(100, True, 0), numbered(200, False, 3)]).sample(200)
    assert set(batch.action[batch.alive == 0, 0].tolist()) == {2}
    assert set(batch.action[batch.alive == 1, 0].tolist()) == {0, 1, 3, 4, 5}


@pytest.mark.parametrize("agent", ["bac", "smac"])
def test_fresh_networks_each_have_a_character_of_their_own(agent):
    kind = find_agent(agent)
    with seeded(CPU, 0):
        (passes,) = fresh_passes(planted_market(), SPAN, kind, kind.settings("default", {}), CPU, 30, 400)
    leanings = [np.mean(one.actions[:, 0] - one.actions[:, 3]) for one in passes]
    assert np.std(leanings) > 0.04  # One network's passes would differ by 0.3 / sqrt(400).


def test_wide_layers_round_to_bfloat16_only_where_allowed():
    torch.manual_seed(0)
    layer, rows = Dense(512, 512), torch.randn(64, 512)
    exact = (rows.double() @ layer.weight.double()).float()
    with tuned_for(layer):
        torch.testing.assert_close(layer(rows), exact, rtol=0, atol=0.03)
        with tuned_for(layer, exact=True):
            torch.testing.assert_close(layer(rows), exact, rtol=0, atol=1e-5)
    torch.testing.assert_close(layer(rows), exact, rtol=0, atol=1e-5)
