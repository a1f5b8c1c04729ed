"""Rounds of collecting and learning."""
