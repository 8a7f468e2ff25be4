"""What a message says, in each form. Titles and sentences come from models and people, and stay text in all of them."""

import html
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.crypto import salted_hmac

from apps.notifications.models import Message, Notification

MOST_LISTED = 10


def _url(path: str) -> str:
    return f"{settings.BRABO_URL}{path}"


def _for_slack(text: str) -> str:
    """Escapes angle brackets, in which Slack's mentions and links are all written."""
    return html.escape(text, quote=False)


@dataclass(frozen=True)
class Letter:
    message: Message
    news: list[Notification]

    @property
    def id(self) -> str:
        """The same on every try, so that a receiver can drop a repeat."""
        return "msg_" + salted_hmac("brabo.messages", str(self.message.pk), algorithm="sha256").hexdigest()[:32]

    @property
    def listed(self) -> list[Notification]:
        return self.news[:MOST_LISTED]

    @property
    def more(self) -> int:
        return len(self.news) - len(self.listed)

    @property
    def headline(self) -> str:
        return self.news[0].title if len(self.news) == 1 else f"{len(self.news)} things need you"

    def as_email(self) -> str:
        parts = [f"{one.title}\n{one.sentence}\n{_url(one.link)}" for one in self.listed]
        if self.more:
            parts.append(f"And {self.more} more:\n{_url(reverse('inbox'))}")
        parts.append(f"-- \nA reply decides nothing. To stop these emails:\n{_url(reverse('notification-settings'))}\n")
        return "\n\n".join(parts)

    def as_json(self) -> dict[str, Any]:
        workspace = self.message.channel.workspace
        return {
            "type": "test" if self.message.is_test else "notifications",
            "workspace": {"id": workspace.pk, "name": workspace.name},
            "notifications": [
                {
                    "id": one.pk,
                    "title": one.title,
                    "sentence": one.sentence,
                    "url": _url(one.link),
                    "action": one.action_id,
                    "task": one.task_id,
                }
                for one in self.news
            ],
        }

    def as_slack(self) -> dict[str, Any]:
        """Blocks for Slack, and `text` for its imitators, which read it as Markdown, where a code span is inert."""
        lines, blocks = [], []
        for one in self.listed:
            link, words = f"<{_url(one.link)}|Open in Brabo>", _for_slack(f"{one.title}\n{one.sentence}")
            lines.append(f"`{words.replace('`', 'ˋ').replace(chr(10), ': ')}` {link}")
            blocks += [{"type": "section", "text": {"type": "plain_text", "text": words, "emoji": False}}, _note(link)]
        if self.more:
            lines.append(f"<{_url(reverse('inbox'))}|And {self.more} more>")
            blocks.append(_note(lines[-1]))
        return {"text": "\n".join(lines), "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def _note(markup: str) -> dict[str, Any]:
    return {"type": "context", "elements": [{"type": "mrkdwn", "text": markup}]}
