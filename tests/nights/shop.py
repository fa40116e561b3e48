"""A small project of daily counts, in which a test chooses each experiment's verdict."""

from datetime import date, timedelta
from pathlib import Path

from pipeline.history import results_file

EXPERIMENT = """
[sources.{name}]
path = "{name}.csv"
time = "day"
units = "views"

[metrics.{name}_clicks]
title = "Clicks"
source = "{name}"
kind = "proportion"
value = "clicks"

[experiments.{name}]
source = "{name}"
variant = "variant"
control = "old"
primary = "{name}_clicks"
start = 2026-03-01
end = 2026-03-28
min_days = 2
{keys}
"""
WINS, LOSES, FLAT = 160, 50, 100
"""The challenger's clicks a day, against the control's 100 in 1,000 views."""
FADES = [130, 130, 130, 130, 100, 100, 75, 100]
"""Strong evidence on day 4, and on day 7 only substantial."""
STORED = Path(__file__).with_name("format-1")


def decision(day, variant="new", note=""):
    return f'decision = {{ on = {march(day)}, variant = "{variant}", note = "{note or "Agreed."}" }}'


def march(day):
    return date(2026, 3, 1) + timedelta(days=day - 1)


class Shop:
    def __init__(self, folder):
        self.folder, self.config, self.reports = folder, folder / "abreport.toml", folder / "reports"
        self.keys, self.mail = {}, ""

    def add(self, name, clicks=FLAT, keys="", views=1000):
        """`clicks` is the challenger's, for every day or day by day."""
        daily = [clicks] * 31 if isinstance(clicks, int) else clicks
        rows = [f"{march(n)},old,1000,100\n{march(n)},new,{views},{hits}\n" for n, hits in enumerate(daily, 1)]
        (self.folder / f"{name}.csv").write_text("day,variant,views,clicks\n" + "".join(rows))
        self.set(name, keys)

    def set(self, name, keys):
        self.keys[name] = keys
        self.save()

    def save(self):
        tables = [EXPERIMENT.format(name=name, keys=keys) for name, keys in self.keys.items()]
        self.config.write_text("".join(tables) + self.mail, encoding="utf-8")

    def break_data(self, name):
        (self.folder / f"{name}.csv").rename(self.folder / f"{name}.away")

    def mend_data(self, name):
        (self.folder / f"{name}.away").rename(self.folder / f"{name}.csv")

    def expire(self, name, days):
        """Lose the rows of the first days."""
        head, *rows = (self.folder / f"{name}.csv").read_text().splitlines(keepends=True)
        (self.folder / f"{name}.csv").write_text(head + "".join(row for row in rows if row[:10] > str(march(days))))

    def run(self, day, since=None, formats="json", **options):
        from pipeline import run

        self.faults = []
        since = since and march(since)
        return run(self.config, march(day), since=since, formats=formats, on_fault=self.faults.append, **options)

    def send(self, day, **options):
        from pipeline.mail import send

        return send(self.config, march(day), **options)

    def night(self, day):
        return self.reports / str(march(day))

    def stored(self, day):
        return results_file.read(self.night(day))


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
