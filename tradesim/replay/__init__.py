"""Recorded passes, and their store."""
