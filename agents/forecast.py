"""The account that an action would have led to, worked out without the market's finer rules."""

import torch
from torch import Tensor

from tradesim.account.actions import BUY_LOTS, SELL_LOTS
from tradesim.account.layout import BALANCE, EQUITY, FLOATING, LOTS
from tradesim.training.agent import Task


def forecast_account(before: Tensor, action: Tensor, lot_gain: Tensor, lot_margin: Tensor, task: Task) -> Tensor:
    """The raw account one bar later. It ignores costs, stops and the ageing of the discount."""
    rules, held = task.rules, before[:, LOTS]
    net = action[:, BUY_LOTS] - action[:, SELL_LOTS]
    size = net.abs() * rules.max_lots
    affordable = size * lot_margin < before[:, BALANCE].minimum(before[:, EQUITY])
    wanted = affordable & (size >= max(task.min_lots, rules.dead_zone * rules.max_lots))
    lots = (net * (rules.max_lots / task.lot_step)).round() * task.lot_step * wanted
    same_side = lots * held > 0
    lots = torch.where(same_side & ((lots - held).abs() < rules.rebalance_step * rules.max_lots), held, lots)

    kept = torch.where(same_side, (lots / held).clamp(max=1), 0) * before[:, FLOATING]
    balance = before[:, BALANCE] + before[:, FLOATING] - kept
    floating = kept + lots * lot_gain
    return torch.stack([balance, balance + floating, lots, floating, floating], dim=1)
