"""For sql/learning."""

from types import SimpleNamespace

table = written = SimpleNamespace(relation="past")
numbers = texts = ("lift", "standard_error")
