"""The account that an action would have led to, worked out without the market's finer rules."""

import torch
from torch import Tensor

from tradesim.account.actions import BUY_LOTS, SELL_LOTS
from tradesim.account.layout import BALANCE, EQUITY, FLOATING, LOTS
from tradesim.training.agent import Task
from tradesim.training.memory import Batch


def forecast_account(steps: Batch, action: Tensor, task: Task) -> Tensor:
    """Return the raw account one bar later. It ignores costs, stops and the ageing of the discount."""
    rules, before, held, largest = task.rules, steps.before, steps.before[:, LOTS], steps.largest_lots
    net = action[:, BUY_LOTS] - action[:, SELL_LOTS]
    size = net.abs() * largest
    affordable = size * steps.lot_margin < before[:, BALANCE].minimum(before[:, EQUITY])
    wanted = affordable & (size >= (rules.dead_zone * largest).clamp(min=task.min_lots))
    lots = (net * (largest / task.lot_step)).round() * task.lot_step * wanted
    same_side = lots * held > 0
    lots = torch.where(same_side & ((lots - held).abs() < rules.rebalance_step * largest), held, lots)

    kept = torch.where(same_side, (lots / held).clamp(max=1), 0) * before[:, FLOATING]
    balance = before[:, BALANCE] + before[:, FLOATING] - kept
    floating = kept + lots * steps.lot_gain
    return torch.stack([balance, balance + floating, lots, floating, floating], dim=1)
