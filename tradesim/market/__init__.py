"""Bars, symbols, clocks and the features that agents see."""
