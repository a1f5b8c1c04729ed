"""The kernel's entry points for environments: a whole step, observation included, in one call."""

import math
from typing import NamedTuple

from tradesim.account.layout import Book
from tradesim.account.observation import ACCOUNT_SIZE
from tradesim.account.stepping import observe_one, play_bars
from tradesim.base.arrays import Floats, Singles
from tradesim.base.jit import compiled

OUTCOME_SIZE = 4
REWARD, MONEY, IS_OVER, IS_OUT_OF_BARS = range(OUTCOME_SIZE)


class Scene(NamedTuple):
    """What the accounts are shown, and where they write how a step went."""

    features: Singles
    times: Singles
    """Both have a row for each closed bar."""
    first_row: int
    window_bars: int
    account_scale: Singles
    """The inputs' means, and their spreads."""
    limit: float
    bar_risk: float
    """A bar's usual gain or loss: in cents, or where size follows the risk, as a share of equity."""
    deposit: float
    shares: Singles
    observations: Singles
    outcomes: Floats


@compiled
def show(book: Book, scene: Scene) -> None:
    """Write each account's observation: the window, newest bar first, the time, and the account."""
    width, scale = scene.features.shape[1], scene.account_scale
    for index in range(len(book.accounts)):
        account, seen = book.accounts[index], scene.observations[index]
        newest = account.bar + account.offset - 1 - scene.first_row
        for lag in range(scene.window_bars):
            source, place = scene.features[newest - lag], seen[lag * width :]
            for column in range(width):
                place[column] = source[column]
        for column in range(scene.times.shape[1]):
            seen[scene.window_bars * width + column] = scene.times[newest, column]
        vector = seen[len(seen) - ACCOUNT_SIZE :]
        observe_one(book, index, vector)
        for column in range(ACCOUNT_SIZE):
            vector[column] = min(max((vector[column] - scale[0, column]) / scale[1, column], -scene.limit), scene.limit)
        scene.outcomes[index, MONEY] = account.equity / 100


@compiled
def step_episodes(book: Book, scene: Scene) -> tuple[float, float, bool, bool]:
    """Play a bar for each account, with ``shares`` given from -1 to 1.

    Return the first one's outcome. If any share is NaN, none is played and the reward is NaN too.
    """
    shares = scene.shares
    for index in range(len(shares)):
        for column in range(shares.shape[1]):
            if shares[index, column] != shares[index, column]:
                return math.nan, 0.0, False, False
            shares[index, column] = shares[index, column] * 0.5 + 0.5
    for index in range(len(shares)):
        account, outcome = book.accounts[index], scene.outcomes[index]
        before = account.equity
        play_bars(book, index, shares[index : index + 1])
        unit = scene.bar_risk * max(before, 1e-3 * scene.deposit) if account.follows_risk else scene.bar_risk
        outcome[REWARD] = (account.equity - before) / unit
        outcome[IS_OVER] = is_over = account.ruined_after_bars > 0 or account.halted_time > 0
        outcome[IS_OUT_OF_BARS] = account.bar == account.end_bar and not is_over
    show(book, scene)
    first = scene.outcomes[0]
    return first[REWARD], first[MONEY], first[IS_OVER] > 0, first[IS_OUT_OF_BARS] > 0
