"""A config of each shape, and a way to change one key of it."""

import tomllib

from pipeline.config.faults import toml_value

EVENTS = """
[sources.seen]
path = "seen.csv"
unit = "user"
time = "ts"

[sources.events]
path = "events.csv"
unit = "user"
time = "ts"

[metrics.bought]
source = "events"
kind = "proportion"

[metrics.spend]
source = "events"
kind = "sum"
value = "amount"

[experiments.test]
source = "seen"
variant = "arm"
control = "old"
primary = "bought"
secondary = ["spend"]
"""
UNITS = EVENTS.replace('unit = "user"\ntime = "ts"\n', "").replace('source = "events"', 'source = "seen"')
COUNTS = (
    UNITS.replace('"seen.csv"', '"seen.csv"\nunits = "views"')
    .replace('"proportion"', '"proportion"\nvalue = "clicks"')
    .replace('"sum"', '"proportion"')
)


def changed(config, changes):
    """`config` with the keys that the TOML in `changes` sets. The value "-" removes a key."""

    def merge(table, new):
        for key, value in new.items():
            if value == "-":
                del table[key]
            elif isinstance(value, dict) and isinstance(table.get(key), dict):
                merge(table[key], value)
            else:
                table[key] = value
        return table

    document = merge(tomllib.loads(config), tomllib.loads(changes.replace("; ", "\n")))
    return "".join(f"{key} = {toml_value(value)}\n" for key, value in document.items())
