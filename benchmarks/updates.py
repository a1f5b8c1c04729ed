"""Learning updates at batch 256 on the CPU, against its float32 matrix products and the articles' one-sample updates.

    python benchmarks/updates.py

Only the operations of the networks' own layers count. The neighbour search and the nuclear norms take time but earn
nothing, since another method would need other operations.
"""

import torch
from measuring import best_seconds, verdict
from torch.utils.flop_counter import FlopCounterMode

import tradesim
from tradesim.account.lineup import Lineup
from tradesim.agents import find_agent
from tradesim.agents.entropy import nuclear_diversity
from tradesim.agents.neighbours import EMBEDDING_SIZE
from tradesim.training.collecting import fresh_passes
from tradesim.training.devices import CPU, products, tuned_for
from tradesim.training.inputs import Inputs
from tradesim.training.memory import Memory
from tradesim.training.rewards import Rewards
from tradesim.training.trainer import Trainer

BATCH, LEAST_SHARE, LEAST_SPEED_UP = 256, 0.6, 30
SPAN = range(100, 3_700)


def product_rate():
    """Float32 operations a second, on all cores."""
    matrix = torch.randn(1_024, 1_024)
    with products(bfloat16=False):
        return 2 * len(matrix) ** 3 / best_seconds(lambda: matrix @ matrix, 20)


def learning(agent, recipe, batch_size=BATCH, device=CPU):
    """A trainer, and its endless updates."""
    market, kind = tradesim.load_market(), find_agent(agent)
    settings = kind.settings(recipe, {"batch_size": batch_size})
    trainer = Trainer(market, SPAN, kind, settings, {}, 0, device)
    passes = next(fresh_passes(market, trainer.learning, kind, settings, device, 12, len(SPAN)))
    inputs = Inputs(Lineup(market, trainer.learning), trainer.interface, device)
    memory = Memory(inputs, Rewards(Lineup(market, trainer.learning), trainer.interface, inputs.forecasts), passes)
    return trainer, trainer.updater.updates(memory, batch_size)


def operations_of(work):
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()


def layer_operations(trainer, updates):
    next(updates)
    learner, total = trainer.learner, operations_of(lambda: next(updates))
    if not hasattr(learner, "table"):
        return total
    settings, rows = learner.settings, 2 * learner.settings.studied_steps

    def measures():
        learner.table.nearest(torch.randn(rows, EMBEDDING_SIZE))
        nuclear_diversity(torch.randn(rows, settings.neighbours + 1, EMBEDDING_SIZE))
        nuclear_diversity(torch.randn(rows, settings.latent_draws + 1, settings.latent_size))

    return total - operations_of(measures)


def update_seconds(trainer, updates, count=20):
    with tuned_for(trainer.learner.actor):
        return best_seconds(lambda: [next(updates) for _ in range(count)], 5) / count


def main():
    rate = product_rate()
    print(f"Float32 products: {rate / 1e9:.0f} GFLOP/s on {torch.get_num_threads()} threads")
    for recipe in ("article", "default"):
        for agent in ("bac", "smac"):
            batched = learning(agent, recipe)
            operations, seconds = layer_operations(*batched), update_seconds(*batched)
            share, speed_up = operations / seconds / rate, BATCH * update_seconds(*learning(agent, recipe, 1)) / seconds
            print(
                f"{agent:5}{recipe:8}{1e3 * seconds:5.1f} ms {operations / 1e6:6,.0f} MFLOP "
                f"{share:4.0%} of that rate ({verdict(share >= LEAST_SHARE, f'{LEAST_SHARE:.0%}')}), "
                f"{speed_up:.0f}x one-sample updates ({verdict(speed_up >= LEAST_SPEED_UP, f'{LEAST_SPEED_UP}x')})"
            )


if __name__ == "__main__":
    main()
