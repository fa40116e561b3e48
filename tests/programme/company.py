"""A company whose flags are rows of daily counts in one file, with a config file for each team."""

from datetime import timedelta

import pipeline
from pipeline.mail import send
from tests.nights.shop import march

MAIN = """include = ["teams/*.toml"]

[sources]
seen = { path = "seen.csv", time = "day", units = "views" }

[metrics]
clicked = { source = "seen", kind = "proportion", value = "clicks" }
paid = { source = "seen", kind = "proportion", value = "payments" }

[defaults]
source = "seen"
flag = "flag"
variant = "variant"
control = "old"
length = "14d"
primary = "clicked"
"""


class Company:
    def __init__(self, folder):
        self.folder, self.config, self.reports = folder, folder / "abreport.toml", folder / "reports"
        (folder / "teams").mkdir()
        (folder / "seen.csv").write_text("day,flag,variant,views,clicks,payments\n")
        self.configure()
        self.team("nobody", "")

    def configure(self, more=""):
        self.config.write_text(MAIN + more, encoding="utf-8")

    def edit(self, old, new):
        self.config.write_text(self.config.read_text("utf-8").replace(old, new), encoding="utf-8")

    def team(self, name, text):
        (self.folder / f"teams/{name}.toml").write_text(text, encoding="utf-8")

    def flag(self, name, first=1, days=14, rate=0.16, views=1000, control_views=1000):
        """The control's rate is 10%."""
        quoted = '"' + name.replace('"', '""') + '"'
        with (self.folder / "seen.csv").open("a", encoding="utf-8") as file:
            for day in (march(first) + timedelta(days=n) for n in range(days)):
                for variant, units, share in (("old", control_views, 0.1), ("new", views, rate)):
                    file.write(f"{day},{quoted},{variant},{units},{round(units * share)},{units // 20}\n")

    def run(self, day, formats="json", **options):
        self.faults = []
        return pipeline.run(self.config, march(day), formats=formats, on_fault=self.faults.append, **options)

    def send(self, day):
        return send(self.config, march(day))


def verdicts(night):
    return {each.name: each.verdict for each in night.experiments}
