"""The digest's HTML and CSS against Can I email's published support data for Gmail and Outlook."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from tests.nights.server import parse, text
from tests.nights.shop import FLAT, LOSES, WINS

SUPPORT = json.loads((Path(__file__).with_name("caniemail") / "support.json").read_bytes())["features"]

NAMED_OTHERWISE = {
    **dict.fromkeys(["html-h1", "html-h2", "html-h3"], "html-h1-h6"),
    **dict.fromkeys(["html-tr", "html-td"], "html-table"),
    "css-border-top": "css-border",
    "css-margin-top": "css-margin",
    "css-unit-%": "css-unit-percent",
}
TOO_BASIC_TO_BE_LISTED = {
    *(f"html-{name}" for name in ("html", "head", "title", "meta", "charset", "name", "content")),
    *(f"html-{name}" for name in ("a", "href", "b", "br", "bgcolor")),
    "css-color",
    "css-font-family",
}
CAN_DO_WITHOUT = {
    "html-body": "the outer table has the same background",
    "html-role": "only screen readers use it",
    "html-aria-hidden": "only screen readers use it",
    "css-table-layout": "it only keeps a word longer than the screen from widening the mail",
    "css-word-wrap": "it only keeps a word longer than the screen from widening the mail",
    "css-white-space": "it only keeps a sign on the line of its amount",
}
# For each feature that some program has only in part, whether a use keeps clear of the published caveats.
CLEAR_OF_CAVEATS = {
    "css-background": lambda tag, value: value.startswith("#"),
    "css-border": lambda tag, value: tag == "td" and value.startswith("1px"),
    "css-font-size": lambda tag, value: value.endswith("px"),
    "css-letter-spacing": lambda tag, value: re.fullmatch(r"\dpx", value),
    "css-line-height": lambda tag, value: re.fullmatch(r"[\d.]+", value),
    "css-margin": lambda tag, value: not re.search("-|auto", value) and (tag not in ("span", "body") or value == "0"),
    "css-max-width": lambda tag, value: tag == "table",
    "css-padding": lambda tag, value: tag == "td",
    "css-text-align": lambda tag, value: value in ("left", "center", "right"),
    "css-text-transform": lambda tag, value: value == "uppercase",
    "html-align": lambda tag, value: tag == "td",
    "html-height": lambda tag, value: tag != "img",
    "html-width": lambda tag, value: tag != "img",
}


class Uses(HTMLParser):
    """(feature, element, value) for each element, attribute, CSS property, unit and function."""

    def __init__(self, html):
        super().__init__()
        self.found = set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        styles = [rule.split(":", 1) for rule in attributes.pop("style", "").split(";") if rule]
        uses = [(f"html-{tag}", ""), *((f"html-{name}", value) for name, value in attributes.items())]
        for name, value in styles:
            uses.append((f"css-{name}", value))
            uses += [(f"css-unit-{unit}", value) for unit in re.findall(r"(?<![#\w])[\d.]+([a-z%]+)", value)]
            uses += [(f"css-function-{function}", value) for function in re.findall(r"([\w-]+)\(", value)]
        self.found |= {(NAMED_OTHERWISE.get(feature, feature), tag, value) for feature, value in uses}


def unsafe(html):
    def is_safe(feature, tag, value):
        if feature in TOO_BASIC_TO_BE_LISTED or feature in CAN_DO_WITHOUT:
            return True
        if feature not in SUPPORT or SUPPORT[feature]["lacking"]:
            return False
        return not SUPPORT[feature]["caveats"] or CLEAR_OF_CAVEATS.get(feature, lambda *_: False)(tag, value)

    return sorted(use for use in Uses(html).found if not is_safe(*use))


def test_the_digest_needs_nothing_that_gmail_or_outlook_lacks(shop, serve):
    """For a feature that support.json does not have yet, run caniemail/extract.py."""
    shop.add("checkout", WINS, 'break_even = "1%"\nowner = "Growth"')
    shop.add("search", LOSES)
    shop.add("banner", FLAT, views=2000)
    shop.add("footer", FLAT)
    server = serve(base_url="https://example.com/reports")
    for day in (1, 5):
        shop.run(day)
        shop.send(day)
    shop.add("search", FLAT)
    shop.run(5, formats="html")
    previews = shop.send(5, dry_run=True).previews
    mails = [text(message, "html") for message in (*server.inbox("board"), parse(previews[0].read_bytes()))]
    assert all(part in "".join(mails) for part in ("Correction", "Since the last mail", "<a href", "Warning:"))
    assert unsafe("".join(mails)) == []


@pytest.mark.parametrize(
    "html", ['<div style="padding:4px">', '<p style="margin:1rem">', '<p style="display:flex">', "<svg>"]
)
def test_what_they_lack_would_be_found(html):
    assert unsafe(html)
