"""From untyped rows to typed columns, and from users' SQL to expressions over those columns."""
