"""Bars and deal lists as traders have them, read and put on a clock."""
