"""Searching settings on validation bars."""
