import pytest

from apps.core.refusals import Refusal
from apps.llm.models import Assignment, Model
from apps.llm.providers import choice, connections, starting_model
from tests.support.model import Reply, ScriptedModel, in_turn


def efforts():
    return dict(Assignment.objects.values_list("target", "effort"))


def test_the_effort_goes_with_the_narrowest_choice_into_the_request(model, api, ask, session):
    Model.objects.update(reasons=True)
    slots = api.post("/api/v1/model-choices/", {"target": "workspace", "model": "openai:scripted", "effort": " Low"})
    assert [(one["effort"], one["applies_effort"]) for one in slots.data["results"][:2]] == [
        ("low", "low"),
        ("", "low"),
    ]
    ask()
    route = f"/api/v1/sessions/{session.pk}/model/"
    api.post(route, {"model": "openai:scripted", "effort": "high"})
    assert session.events.get().sentence == "owner chose openai:scripted at high effort for this session."
    assert api.post(route, {"model": "openai:scripted"}).data["effort"] == "high"
    ask()
    assert api.post(route, {"model": None}).data["applies_effort"] == "low"
    assert [seen.body["reasoning_effort"] for seen in model.requests] == ["low", "high"]


def test_the_fallback_has_its_own_effort(model, ask, workspace):
    connections.assign(workspace.pk, choice.WORKSPACE, Model.objects.get(), "high")
    model.respond = in_turn(Reply("Down.", status=503, headers={"Retry-After": 60}))
    with ScriptedModel() as spare:
        provider = connections.store(workspace.pk, connections.read("openai", spare.url, spare.key))
        connections.assign(workspace.pk, choice.FALLBACK, provider.offered.create(name="spare", reasons=True), "low")
        ask()
    assert spare.requests[0].body["reasoning_effort"] == "low"


@pytest.mark.parametrize(
    ("label", "effort", "said"), [("openai:scripted", "hard", "low, medium"), (None, "max", "too")]
)
def test_a_bad_effort_or_one_with_no_model_is_refused(model, api, label, effort, said):
    refused = api.post("/api/v1/model-choices/", {"target": "area:review", "model": label, "effort": effort})
    assert said in refused.data["effort"][0] and efforts() == {"workspace": ""}


def test_pages_set_the_effort(scripted, client, owner, project, session):
    client.force_login(owner)
    form = {"kind": "openai", "url": scripted.url, "key": scripted.key, "model": "scripted"}
    client.post("/connect/", {**form, "effort": "max"})
    page, target = f"/projects/{project.pk}/settings/models/", f"project:{project.pk}"
    assert "Uses openai:scripted at max effort" in client.get(page).text
    client.post(page, {target: "openai:scripted", f"effort:{target}": "low"})
    client.post(f"/sessions/{session.pk}/model/", {"model": "openai:scripted", "effort": "medium"})
    assert efforts() == {"workspace": "max", target: "low", f"session:{session.pk}": "medium"}
    client.post(page, {target: "", f"effort:{target}": "low"})
    assert target not in efforts()


def test_the_variable_sets_the_starting_models_effort(scripted, workspace, monkeypatch):
    def seed(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        starting_model.seed_from_environment(workspace.pk)
        return efforts()["workspace"]

    with pytest.raises(Refusal, match="goes with BRABO_MODEL"):
        seed(BRABO_MODEL_EFFORT="high")
    assert seed(**scripted.environment) == "high"
    assert seed(BRABO_MODEL_EFFORT='"MAX"\r') == "max"
    with pytest.raises(Refusal, match=r"BRABO_MODEL_EFFORT: .* low, medium, high, max"):
        seed(BRABO_MODEL_EFFORT="11")
    assert seed(BRABO_MODEL_EFFORT="default") == ""
