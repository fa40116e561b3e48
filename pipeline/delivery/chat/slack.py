"""A post in Slack's Block Kit."""

import html
import json
from typing import Any

from pipeline.delivery.chat.post import Post, PostParagraph, Span, plain

_LONGEST_HEADER = 150
_MOST_BLOCKS = 50
_MOST_BYTES = 40_000
"""Slack cuts a message at 40,000 characters. Here its markup is counted too."""
_MOST_CHARACTERS = 12_000
"""Slack documents no limit for all blocks together, and its users report refusals from about 13,000."""


def payload(post: Post) -> dict[str, Any]:
    header = {"type": "plain_text", "text": plain(post.title, _LONGEST_HEADER), "emoji": False}
    return {
        # Notifications show this text. It is the only text in which Slack looks for markup.
        "text": html.escape(plain(post.title), quote=False),
        "blocks": [{"type": "header", "text": header}, *map(_block, post.paragraphs)],
        "unfurl_links": False,
    }


def fits(post: Post) -> bool:
    spans = [span for paragraph in post.paragraphs for line in paragraph for span in line]
    characters = sum(len(span.text) + len(span.link or "") + 1 for span in spans)
    blocks = payload(post)["blocks"]
    return len(blocks) <= _MOST_BLOCKS and characters <= _MOST_CHARACTERS and len(json.dumps(blocks)) <= _MOST_BYTES


def _block(paragraph: PostParagraph) -> dict[str, Any]:
    spans = [span for line in paragraph for span in (Span("\n"), *line)][1:]
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": list(map(_element, spans))}]}


def _element(span: Span) -> dict[str, Any]:
    element: dict[str, Any] = {"type": "link", "url": span.link} if span.link else {"type": "text"}
    return element | {"text": span.text} | ({"style": {"bold": True}} if span.bold else {})
