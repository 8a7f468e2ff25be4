"""The audit log, as a page, as CSV and through the API."""

import csv
import io
import json
from types import SimpleNamespace

import pytest

from apps.accounts.models import MemberRole
from apps.actions import decisions, lifecycle, policies
from apps.actions.models import Action


@pytest.fixture
def log(owner, member, project, propose):
    policies.configure(owner, project, permissions={"allow": ["Terminal(ls:*)"]})
    made = SimpleNamespace(allowed=propose("ls -l"), refused=propose('echo "olá"'), approved=propose("make"))
    made.withdrawn = propose("pwd")
    decisions.decide(member(MemberRole.DEVELOPER), made.refused, approve=False, reason="=1+1, no")
    decisions.decide(owner, made.approved, approve=True)
    lifecycle.void(Action.objects.filter(pk__in=[made.withdrawn.pk, made.approved.pk]), "the task was blocked")
    propose("still pending")
    return made


def test_page_export_and_api_filter_alike(log, owner, api, client_of):
    client = client_of(owner)
    for query, names in [
        ({}, "allowed refused approved withdrawn"),
        ({"by": "(policy)"}, "allowed"),
        ({"by": "(people)"}, "refused approved"),
        ({"by": "developer"}, "refused"),
        ({"decision": "approved", "kind": "terminal"}, "allowed approved"),
        ({"decision": "withdrawn"}, "withdrawn"),
        ({"text": '"olá"'}, "refused"),
        ({"text": "Terminal(ls:*)", "since": "2020-01-01"}, "allowed"),
        ({"until": "2020-01-01"}, ""),
    ]:
        expected = [getattr(log, name).pk for name in names.split()]
        assert [entry["id"] for entry in api.get("/api/v1/audit/", query).json()["results"]] == expected, query
        assert sorted(action.pk for action in client.get("/settings/audit/", query).context["page"]) == expected
        assert [int(row["id"]) for row in exported(client, query)] == expected


def exported(client, query=None):
    return list(csv.DictReader(io.StringIO(client.get("/settings/audit.csv", query).content.decode("utf-8-sig"))))


def test_the_export_says_who_decided_what_by_which_rule_on_which_payload(log, owner, client_of):
    allowed, refused, *_ = exported(client_of(owner))
    assert (allowed["decided_by"], allowed["decision"]) == ("", "approved") and "Terminal(ls:*)" in allowed["rule"]
    assert (refused["decided_by"], refused["decision"], refused["reason"]) == ("developer", "denied", "'=1+1, no")
    assert (json.loads(refused["payload"]), refused["digest"]) == (log.refused.payload, log.refused.digest)


@pytest.mark.parametrize("query", [{"since": "yesterday"}, {"project": "0"}, {"text": "a\0"}, {"by": "\0"}])
def test_a_bad_filter_is_named_and_never_ignored(log, owner, api, client_of, query):
    client, [field] = client_of(owner), query
    assert list(api.get("/api/v1/audit/", query).json()) == [field]
    assert client.get("/settings/audit.csv", query).json()["field"] == field
    assert not client.get("/settings/audit/", query).context["page"]
