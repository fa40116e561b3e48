"""Projects whose reports the tests read."""

import csv
import io
import json
import re
from html.parser import HTMLParser

import numpy as np
from markdown_it import MarkdownIt

AS_OF = "2026-03-28"

TITLE = '<b onclick="x">T</b> | $a$ *b* [c](d) `e` &amp; "q" #1'
VARIANT = "=1+1 <i>|$x$_y_ 結帳"
METRIC = "</title><script>alert(1)</script> \\ | הכנסה"
SEGMENT = "@SUM(A1) <u>|"
LONG = "a_very_long_name_without_any_space_" * 4
NAMES = ("index", "results", "../x", "Capital", "long")


def awkward():
    """(config, files): names that are markup, counts data, a broken source, and data too thin to judge."""
    random = np.random.default_rng(4)
    text = io.StringIO()
    rows = [
        [variant, int(random.random() < rate), round(random.exponential(2e4), 2), 0, random.choice([SEGMENT, LONG, ""])]
        for variant, rate in (("old", 0.1), (VARIANT, 0.16), (LONG, 0.1))
        for _ in range(1500)
    ]
    csv.writer(text).writerows([["variant", "bought", "spend", "nothing", "place"], *rows])
    config = f"""
        [sources.units]
        path = "units.csv"
        [sources.counts]
        path = "counts.csv"
        units = "views"
        [sources.lone]
        path = "lone.csv"
        [sources.gone]
        path = "secret_folder/gone.csv"

        [metrics]
        bought = {{ source = "units", kind = "proportion", where = "bought = 1", title = {json.dumps(METRIC)} }}
        spend = {{ source = "units", kind = "sum", value = "spend", currency = "USD", title = "{LONG}" }}
        nothing = {{ source = "units", kind = "sum", value = "nothing" }}
        clicked = {{ source = "counts", kind = "proportion", value = "clicks" }}
        lone = {{ source = "lone", kind = "sum", value = "x" }}
        gone = {{ source = "gone", kind = "sum", value = "x" }}

        [experiments]
        counts = {{ source = "counts", variant = "ad", control = "a", primary = "clicked", end = 2026-03-01 }}
        lone = {{ source = "lone", variant = "arm", control = "a", primary = "lone" }}
        gone = {{ source = "gone", variant = "arm", control = "a", primary = "gone" }}
    """
    for name in NAMES:
        config += f"""
        [experiments."{name}"]
        title = {json.dumps(LONG if name == "long" else TITLE)}
        owner = {json.dumps(TITLE)}
        hypothesis = {json.dumps("1. " + TITLE + chr(10) * 2 + "# Second line")}
        source = "units"
        variant = "variant"
        control = "old"
        primary = "bought"
        secondary = ["spend", "nothing"]
        segments = ["place"]
        end = 2026-03-28
        """
    files = {"counts.csv": "ad,views,clicks\na,42,2\nb,45,6\n", "lone.csv": "arm,x\na,1\nb,2\n"}
    return config, files | {"units.csv": text.getvalue()}


class Page(HTMLParser):
    """What a reader sees of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self._parts = [], [], []
        self.feed(html.decode() if isinstance(html, bytes) else html)
        self.text = " ".join("".join(self._parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self._parts.append(" " * (tag in ("dd", "td", "th", "small", "br")))

    def handle_data(self, data):
        if self.lasttag != "style":
            self._parts.append(data)


def from_markdown(text):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return markdown.render(text.decode() if isinstance(text, bytes) else text)


def read(path):
    content = path.read_bytes()
    return Page(from_markdown(content) if path.suffix == ".md" else content)


def places(outline):
    """The corners of an SVG path."""
    return np.array(re.findall(r"-?\d*\.?\d+", outline), float).reshape(-1, 2)
