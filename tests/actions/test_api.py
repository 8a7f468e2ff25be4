import pytest
from rest_framework.test import APIClient

from apps.accounts.models import MemberRole, Membership, User, Workspace
from apps.sandbox.kinds import WriteFile


def client_of(user):
    client = APIClient()
    client.default_format = "json"
    client.force_authenticate(user)
    return client


def test_actions_are_listed_and_filtered(api, propose, project, session):
    command, write = propose("ls", task_id=7), propose(WriteFile(path="a", content=""))
    api.post(f"/api/v1/actions/{write.pk}/approve/")

    def listed(query):
        return [action["id"] for action in api.get(f"/api/v1/actions/?{query}").json()["results"]]

    assert listed(f"project={project.pk}&status=pending") == listed("task=7") == listed("kind=terminal") == [command.pk]
    assert listed("") == [command.pk, write.pk]
    assert listed(f"project={10**30}") == listed(f"task={10**30}") == []
    shown = api.get(f"/api/v1/actions/{command.pk}/").json()
    assert (shown["task"], shown["session"], shown["proposer"], shown["decided_by"]) == (7, session.pk, "ada", None)
    assert (shown["sentence"], shown["payload"]["command"]) == ("Run ls", "ls")
    assert shown["policy_reason"] == "The supervised preset asks before this."


@pytest.mark.parametrize("query", ["project=shop", "task=1.5", "status=waiting", "kind=launch"])
def test_a_bad_filter_is_refused_by_name(api, query):
    answer = api.get(f"/api/v1/actions/?{query}")
    assert (answer.status_code, list(answer.json())) == (400, [query.split("=")[0]])


def test_an_action_is_decided_once(api, propose):
    action = propose("ls")
    denied = api.post(f"/api/v1/actions/{action.pk}/deny/", {"reason": "Not now."}).json()
    assert (denied["status"], denied["reason"], denied["decided_by"]) == ("denied", "Not now.", "owner")
    again = api.post(f"/api/v1/actions/{action.pk}/approve/")
    assert (again.status_code, again.json()["detail"]) == (409, "This action is already denied, decided by owner.")


def test_only_a_member_with_the_role_decides(propose, member):
    url = f"/api/v1/actions/{propose('ls').pk}/approve/"
    stranger = User.objects.create_user("stranger")
    Membership.objects.create(user=stranger, workspace=Workspace.objects.create(name="Other"), role=MemberRole.OWNER)
    assert client_of(stranger).get("/api/v1/actions/").json()["results"] == []
    people = [stranger, member(MemberRole.VIEWER), member(MemberRole.DEVELOPER)]
    assert [client_of(person).post(url).status_code for person in people] == [404, 403, 200]


def test_a_policy_is_read_and_changed_in_parts(api, project):
    url = f"/api/v1/projects/{project.pk}/policy/"
    assert api.get(url).json() == {"autonomy": "balanced", "permissions": {"allow": [], "ask": [], "deny": []}}
    api.patch(url, {"permissions": {"Deny": ["terminal(rm:*)"]}})
    api.patch(url, {"autonomy": "Supervised"})
    expected = {"autonomy": "supervised", "permissions": {"allow": [], "ask": [], "deny": ["Terminal(rm:*)"]}}
    assert api.get(url).json() == expected
    for field, value in {"autonomy": "wild", "permissions": {"deny": ["Shell(rm)"]}, "deny": []}.items():
        refused = api.patch(url, {"autonomy": "autonomous", field: value})
        assert (refused.status_code, list(refused.json())) == (400, [field])
    assert api.get(url).json() == expected


def test_an_agent_has_a_policy_of_its_own(api, project, proposer, member):
    url = f"/api/v1/projects/{project.pk}/agents/ada/policy/"
    assert client_of(member(MemberRole.DEVELOPER)).patch(url, {"autonomy": "autonomous"}).status_code == 403
    api.patch(url, {"autonomy": "supervised"})
    assert api.get(url).json()["autonomy"] == "supervised"
    assert api.patch(url, {"autonomy": ""}).json()["autonomy"] == ""
