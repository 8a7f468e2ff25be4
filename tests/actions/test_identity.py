"""A stored card stays the same card when its kind gains a field."""

import hashlib

import pytest

from apps.actions.models import Action
from apps.actions.proposals import KINDS
from apps.agents.kinds import Query, Question
from apps.sandbox import kinds
from tests.support.model import call
from tests.support.shop import terminal


class Grown(kinds.Terminal):
    shell: str = "bash"


def test_a_new_field_counts_only_once_it_is_used():
    assert Grown(command="ls").digest == kinds.Terminal(command="ls").digest != Grown(command="ls", shell="sh").digest
    assert kinds.Terminal(command="ls", contained=False).digest != kinds.Terminal(command="ls").digest


def test_a_payload_gives_its_digest_again_after_the_database_has_stored_it():
    asked = Question(questions=[Query(question="a\0b", recommended="Yes")])
    stored = {"questions": [{"why": "", "options": [], "recommended": "Yes", "question": "a␀b"}]}
    assert Action(kind=asked.kind, payload=stored).asks_for(asked.digest)


@pytest.mark.parametrize("decision", ["approve", "deny"])
def test_a_card_that_was_stored_before_its_kind_grew_is_decided_once(start, monkeypatch, decision):
    work = start([terminal("touch a"), call("report_blocked", reason="That is all.")], autonomy="supervised")
    payload = {"command": "touch a", "timeout_seconds": 120, "contained": True}
    digest = hashlib.sha256(repr(payload).encode()).hexdigest()
    Action.objects.update(payload=payload, digest=digest)
    monkeypatch.setattr(kinds, "Terminal", Grown)
    monkeypatch.setitem(KINDS, Grown.kind, Grown)
    getattr(work, decision)("terminal")
    status = {"approve": "executed", "deny": "denied"}[decision]
    assert list(Action.objects.values_list("status", "digest")) == [(status, digest)]
