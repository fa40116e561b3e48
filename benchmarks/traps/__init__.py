"""Experiments that tempt a win before its time, and their sound twins, each read night by night."""
