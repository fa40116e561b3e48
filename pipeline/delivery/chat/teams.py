"""A post as an Adaptive Card, which both the Workflows app and the older connectors of Teams take."""

import json
from typing import Any

from pipeline.delivery.chat.post import Line, Post, Span, plain

_MOST_BYTES = 20_000
"""The documented 28 KB also counts what Teams wraps the card in."""


def payload(post: Post) -> dict[str, Any]:
    title = _block([Span(plain(post.title), bold=True)], starts_paragraph=True)
    title["inlines"][0]["size"] = "Large"
    lines = [_block(line, starts_paragraph=not place) for each in post.paragraphs for place, line in enumerate(each)]
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [title, *lines],
        "msteams": {"width": "Full"},
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def fits(post: Post) -> bool:
    return len(json.dumps(payload(post), separators=(",", ":"))) <= _MOST_BYTES


def _block(line: Line, *, starts_paragraph: bool) -> dict[str, Any]:
    # Unlike a TextBlock, a RichTextBlock reads no Markdown.
    spacing = "Medium" if starts_paragraph else "None"
    return {"type": "RichTextBlock", "spacing": spacing, "inlines": list(map(_run, line))}


def _run(span: Span) -> dict[str, Any]:
    run: dict[str, Any] = {"type": "TextRun", "text": span.text}
    if span.bold:
        run["weight"] = "Bolder"
    if span.link:
        run |= {"color": "Accent", "selectAction": {"type": "Action.OpenUrl", "url": span.link}}
    return run
