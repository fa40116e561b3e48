"""The decision rule, its calendar, what holds a win, and the verdict."""
