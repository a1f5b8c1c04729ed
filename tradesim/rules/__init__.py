"""What a rule needs: a function from bars and parameters to targets. docs/rules.md describes these names."""

from tradesim.rules.indicators import atr, crossings, ema, highest, lowest, rsi, sma
from tradesim.rules.sharing import shared
from tradesim.rules.signals import Targets

__all__ = ["Targets", "atr", "crossings", "ema", "highest", "lowest", "rsi", "shared", "sma"]
