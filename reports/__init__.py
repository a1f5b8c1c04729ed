"""Figures as pure functions, and their renderers."""
