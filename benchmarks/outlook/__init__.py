"""Forecasts, expected lifts and learned priors, held against simulated experiments."""
