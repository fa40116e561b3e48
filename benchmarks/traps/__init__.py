"""Traps, in which a challenger looks like a winner and is none, and real gains that the checks must let through."""
