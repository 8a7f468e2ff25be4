import pytest

from apps.accounts.models import MemberRole
from apps.actions import always_allow, decisions, policies
from apps.actions.models import Action, Policy
from apps.core.refusals import Conflict, Forbidden
from apps.sandbox.kinds import Terminal, WriteFile


def test_one_narrow_rule_is_offered_for_each_command(propose):
    expected = {
        "cd web && timeout 9 npm test -- -u 2>&1 | tail -3": ["cd:*", "npm test:*", "tail:*"],
        "git -C web status --short; git status": ["git status:*"],
        "rm -rf build": ["rm -rf build"],
        "rm *": ["rm '*'"],
        "uv run python -c 'print(1)'": ["uv run python -c 'print(1)'"],
        "PATH=bin make": ["PATH=bin", "make"],
        "rm $FILE": [],
        "python - <<EOF\nprint(1)\nEOF": [],
        "python -c 'a\nb'": [],
        "ls 'unclosed": [],
        "> file": [],
    }
    for command, patterns in expected.items():
        assert always_allow.rules_for(propose(command)) == [f"Terminal({pattern})" for pattern in patterns]
    assert always_allow.rules_for(propose(WriteFile(path="app/[id].tsx", content=""))) == [
        r"WriteFile(/app/\[id\].tsx)"
    ]


def test_nothing_is_offered_where_a_rule_would_not_help(propose, owner, project):
    policies.configure(owner, project, permissions={"ask": ["Terminal(make:*)"], "allow": ["Terminal(ls:*)"]})
    assert always_allow.rules_for(propose("make")) == []
    assert always_allow.rules_for(propose(Terminal(command="cat /etc/hosts", contained=False))) == []
    assert always_allow.rules_for(propose("ls | wc")) == ["Terminal(wc:*)"]


def test_it_settles_the_cards_that_the_rule_lets_run(propose, owner):
    first, *others = map(propose, ["npm test", "npm test -- -u", "npm test && rm x", "npm install"])
    always_allow.allow(owner, first, ["Terminal(npm test:*)"])
    settled = Action.objects.filter(status="approved", decided_by=owner, reason__contains="Terminal(npm test:*)")
    assert set(settled) == {first, others[0]}
    assert propose("npm test a.js").status == "approved"


def test_a_refusal_adds_no_rule_and_approves_nothing(propose, owner, member, project):
    action, shown = propose("npm test"), ["Terminal(npm test:*)"]
    with pytest.raises(Forbidden):
        always_allow.allow(member(MemberRole.DEVELOPER), action, shown)
    with pytest.raises(Conflict, match="have changed"):
        always_allow.allow(owner, action, ["Terminal()"])
    decisions.decide(owner, action, approve=False)
    with pytest.raises(Conflict, match="already denied"):
        always_allow.allow(owner, action, shown)
    assert Policy.of(project.pk).permissions == {}
