"""Telling trials apart, by their positions and by the prices that they met."""
