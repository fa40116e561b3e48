"""The channel for [slack] or [teams]. The ledger names its one recipient after the table, so a webhook can change."""

import json

from pipeline.config.delivery import Chat
from pipeline.config.faults import toml_key
from pipeline.delivery.channel import MessageDraft, shorter_layouts
from pipeline.delivery.chat import slack, teams
from pipeline.delivery.chat.post import Post, digest_post, notice_post
from pipeline.delivery.chat.webhook import Webhook
from pipeline.delivery.ledger import Kind
from pipeline.delivery.news import News
from pipeline.delivery.renderer import MessageRenderer
from pipeline.delivery.retries import Handover

_SERVICES = {"slack": (slack.payload, slack.fits), "teams": (teams.payload, teams.fits)}


class ChatChannel:
    def __init__(self, name: str, chat: Chat, base_url: str | None, owner: str | None = None) -> None:
        self.name, self.suffix = name, f".{name}"
        self.only_news, self.base_url = chat.when == "changes", chat.base_url or base_url
        self._chat, self._owner = chat, owner
        self._reader = f"{name} ({owner})" if owner else name
        self._payload, self._fits = _SERVICES[name]

    def readers(self, kind: Kind) -> list[str]:
        return [self._reader] if self._webhook(kind) else []

    def batches(self, readers: list[str]) -> list[list[str]]:
        return [[reader] for reader in readers]

    def digest(self, news: News, renderer: MessageRenderer) -> MessageDraft:
        view, links = news.digest, news.links(self.base_url, renderer)
        index = renderer.link(self.base_url, view.as_of, "index")
        for full, shown in shorter_layouts(len(view.entries)):
            if self._fits(post := digest_post(news.subject, view, links, index, full, shown)):
                break
        return self._draft(post, {entry.experiment.name for entry in view.entries[shown:]})

    def notice(self, kind: Kind, subject: str, text: str) -> MessageDraft:
        lines = text.strip().splitlines()
        for _, shown in shorter_layouts(len(lines)):
            if self._fits(post := notice_post(subject, lines, shown)):
                break
        return self._draft(post, set())

    def deliver(self, kind: Kind, content: bytes, readers: list[str], handover: Handover) -> dict[str, str]:
        webhook = self._webhook(kind)
        assert webhook
        return webhook.deliver(content, self._reader, handover)

    def _draft(self, post: Post, left_out: set[str]) -> MessageDraft:
        content = json.dumps(self._payload(post), ensure_ascii=False, separators=(",", ":")).encode()
        return MessageDraft(post.title, lambda readers, number: content, left_out)

    def _webhook(self, kind: Kind) -> Webhook | None:
        chat = self._chat
        key, address = ("webhook", chat.webhook) if kind == "digest" else ("alert_webhook", chat.alert_webhook)
        path = ("owners", self._owner, self.name) if self._owner else (self.name, key)
        return Webhook(toml_key(path), address, chat.timeout) if address else None
