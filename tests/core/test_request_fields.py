"""No API route ignores a field in silence, and each takes back what it gave."""

from apps.llm.models import Model
from tests.access.test_every_door import every_route


def test_every_write_names_a_field_that_it_does_not_take(api):
    writes = [(route.path, method) for route in every_route(999_999) if route.is_api for method in route.writes]
    assert len(writes) > 60
    for path, method in writes:
        kind = "multipart" if path.endswith("attachments/") else "json"
        answer = getattr(api, method.lower())(path, {"colour": "red"}, format=kind)
        assert (answer.status_code, list(answer.json())) == (400, ["colour"]), (method, path)


def test_what_was_read_can_be_sent_back_but_not_with_a_read_only_field_changed(api, adopted, model):
    project = f"/api/v1/projects/{adopted.pk}/"
    api.post(f"{project}environment/given/", {"kind": "variable", "name": "MODE", "value": "on"})
    api.post(f"{project}hosts/", {"host": "example.test"})
    api.patch(f"{project}autofix/", {"check": "true", "cron": "0 3 * * *"})
    parts = ("", "environment/", "checks/", "policy/", "budgets/", "autofix/", "psychologist/")
    for path in (*(project + part for part in parts), "/api/v1/budgets/", "/api/v1/profile/"):
        read = api.get(path).json()
        assert api.patch(path, read).json() == read, path
    [host], [given] = api.get(f"{project}hosts/").json()["results"], api.get(f"{project}environment/").json()["given"]
    assert api.post(f"{project}hosts/", host | {"effect": "never"}).json()["effect"] == "never"
    assert api.post(f"{project}environment/given/", given | {"value": "off"}).json()["value"] == "off"
    listed = api.get(f"/api/v1/providers/{Model.objects.first().provider_id}/models/").json()["results"][0]
    assert api.patch(f"/api/v1/models/{listed['id']}/", listed).status_code == 200

    refused = api.patch(project, api.get(project).json() | {"name": "New", "default_branch": "trunk"})
    assert refused.status_code == 400 and "cannot be changed" in refused.json()["default_branch"][0]
    assert api.get(project).json()["name"] == adopted.name
    assert list(api.patch(f"{project}environment/", {"given": []}).json()) == ["given"]
    assert list(api.patch(f"{project}budgets/", {"month": "3"}).json()) == ["month"]


def test_fields_inside_a_list_and_in_the_query_are_named_too(api, project):
    path = f"/api/v1/projects/{project.pk}/environment/"
    answer = api.patch(path, {"services": [{"name": "search", "command": "run", "prot": 9200}]})
    assert "services[0] does not take `prot`" in answer.json()["services"][0]
    assert list(api.patch(f"{path}?redis=true", {}).json()) == ["redis"]


def test_a_denials_answer_joins_its_reason(api, propose):
    card = propose("make release")
    assert api.post(f"/api/v1/actions/{card.pk}/deny/", {"reason": "Not now.", "answer": ["Later"]}).status_code == 200
    card.refresh_from_db()
    assert (card.status, card.reason) == ("denied", "Not now.\nLater")
