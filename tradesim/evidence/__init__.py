"""Skill or luck: what a test proves."""
