"""Bars with a symbol's terms and an account's costs."""
