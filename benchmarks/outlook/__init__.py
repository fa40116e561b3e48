"""Worths, expected lifts and forecasts, compared with the truth in simulated experiments."""
