"""Forecasting the coming bars' moves from the few inputs that the evidence supports."""
