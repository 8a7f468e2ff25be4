import csv
import io
from decimal import Decimal

import pytest
from django.template.loader import render_to_string

from apps.accounts.models import Credential, MemberRole, Membership, Workspace
from apps.actions.models import Action
from apps.core.leases import Wait
from apps.core.refusals import Forbidden, Refusal
from apps.llm import editing, money, preferences
from apps.llm.models import Call, Model, Provider
from apps.llm.providers import choice, connections, starting_model
from tests.support.model import ScriptedModel, call, in_turn


@pytest.mark.parametrize(
    ("kind", "typed", "url"),
    [
        ("openai", "", "https://api.openai.com/v1"),
        ("openai", ' "http://127.0.0.1:8080/v1/chat/completions/" ', "http://127.0.0.1:8080/v1"),
        ("ollama", "localhost:11434", "http://localhost:11434/v1"),
        ("openrouter", "openrouter.ai", "https://openrouter.ai/api/v1"),
        ("anthropic", "https://proxy.example/anthropic/", "https://proxy.example/anthropic/v1"),
        ("anthropic", "HTTPS://API.anthropic.com/v1/messages", "https://api.anthropic.com/v1"),
    ],
)
def test_an_address_is_read_as_people_paste_it(kind, typed, url):
    assert connections.read_url(kind, typed) == url


@pytest.mark.parametrize(
    "typed",
    ["", "ftp://x", "http://", "http://x:port", "999.1.1.1", "a..b", "http://a b", "http://u:p@x", "x/v1?key=1"],
)
def test_a_bad_address_is_refused(typed):
    with pytest.raises(Refusal, match="address"):
        connections.read_url("compatible", typed)


@pytest.mark.parametrize("typed", ["1250.5", " US$ 1,250.50 ", "$1250,50", "1 250.50 USD"])
def test_an_amount_is_read_as_people_type_it(typed):
    assert money.read(typed, "task") == Decimal("1250.5")


@pytest.mark.parametrize("typed", ["-1", "1,000", "NaN", "1e9", "€3", "$", "9" * 20])
def test_a_doubtful_amount_is_refused(typed):
    with pytest.raises(Refusal):
        money.read(typed, "task")


def test_the_narrowest_choice_applies_and_there_is_no_default(workspace, project, session, agent, scripted):
    provider = connections.store(workspace.pk, connections.read("ollama", scripted.url, ""))
    assert choice.choose(session, agent) is None and not choice.has_model(workspace.pk)
    for target, why in [
        ("workspace", "the workspace's model"),
        (f"project:{project.pk}", "the project's model"),
        ("area:development", "chosen for development"),
        (f"agent:{agent.pk}", "chosen for ada"),
        (f"session:{session.pk}", "chosen for this session"),
    ]:
        connections.assign(workspace.pk, target, provider.offered.create(name=target))
        chosen = choice.choose(session, agent)
        assert (chosen.label, chosen.why) == (f"ollama:{target}", why)


def test_the_environment_applies_when_it_changes_and_otherwise_settings_stand(workspace, session, connect, monkeypatch):
    def seed(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        starting_model.seed_from_environment(workspace.pk)
        return choice.choose(session, None)

    assert seed() is None
    seeded = seed(BRABO_MODEL=" OpenAI: qwen3:8b\r", BRABO_MODEL_URL="http://a.test/v1/", BRABO_MODEL_KEY=" k1\n")
    assert (seeded.label, seeded.model.provider.key) == ("openai:qwen3:8b", "k1")
    connect("anthropic")
    assert seed().label == "anthropic:scripted"
    moved = seed(BRABO_MODEL_URL="http://b.test")
    assert (moved.label, moved.model.provider.url) == ("openai:qwen3:8b", "http://b.test/v1")
    assert Credential.objects.count() == 2


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"BRABO_MODEL": "gpt-4o"}, "provider:name"),
        ({"BRABO_MODEL_KEY": "k"}, "provider:name"),
        ({"BRABO_MODEL": "nobody:x"}, "BRABO_MODEL: .*one of: anthropic"),
        ({"BRABO_MODEL": "ollama:"}, "BRABO_MODEL: .*name"),
        ({"BRABO_MODEL": "openai:x"}, "BRABO_MODEL_KEY: OpenAI needs"),
        ({"BRABO_MODEL": "openai:x", "BRABO_MODEL_KEY": "sk-…abc"}, "BRABO_MODEL_KEY: .*special"),
        ({"BRABO_MODEL": "ollama:x", "BRABO_MODEL_URL": "ftp://x"}, "BRABO_MODEL_URL"),
    ],
)
def test_a_malformed_variable_is_named(monkeypatch, variables, named):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(Refusal, match=named):
        starting_model.read_environment()


def test_a_provider_is_added_listed_tested_chosen_and_removed_by_api(api, scripted, session):
    pricing = {"prompt": "0.0000003", "completion": "0.0000012"}
    scripted.listing = [
        {"id": "a/tools", "context_length": 64_000, "pricing": pricing, "supported_parameters": ["tools"]},
        {"id": "a/router", "pricing": {"prompt": "-1", "completion": "-1"}, "supported_parameters": []},
        {"id": None},
    ]
    scripted.respond = in_turn(call("confirm_connection", word="ready"))
    body = {"kind": "openrouter", "url": scripted.url}
    assert "rejected the key" in api.post("/api/v1/providers/", {**body, "key": "wrong"}).data["key"][0]
    added = api.post("/api/v1/providers/", {**body, "key": scripted.key})
    assert added.status_code == 201 and added.data["has_key"]
    assert scripted.key not in f"{added.content} {api.get('/api/v1/providers/').content} {Credential.objects.values()}"

    route = f"/api/v1/providers/{added.data['id']}/"
    good, router = api.get(f"{route}models/").data["results"]
    assert [good[name] for name in ("input_price", "output_price", "context_tokens")] == [0.3, 1.2, 64_000]
    assert (router["input_price"], router["uses_tools"]) == (None, False)
    assert api.post(f"/api/v1/models/{good['id']}/test/").data["called_tool"]
    assert api.get("/api/v1/spend/").data["micro_dollars"] == 54

    def choose(label):
        return api.post("/api/v1/model-choices/", {"target": "workspace", "model": label}).data

    assert "cannot call tools" in choose("openrouter:a/router")["model"][0]
    assert "Did you mean openrouter:a/tools" in choose("openrouter:a/tool")["model"][0]
    assert choose(good["label"])["results"][1]["applies"] == good["label"]
    assert api.post(f"/api/v1/sessions/{session.pk}/model/", {"model": good["label"]}).data["why"].endswith("session")
    assert session.events.get().sentence == "owner chose openrouter:a/tools for this session."

    api.patch(f"/api/v1/models/{good['id']}/", {"context_tokens": "32k", "sees_images": True})
    assert api.patch(route, {}).status_code == 200
    assert (choice.choose(session, None).context_tokens, choice.choose(session, None).sees_images) == (32_000, True)
    assert api.delete(route).status_code == 204
    assert not Credential.objects.exists() and Call.objects.get().model == good["label"]


def test_a_stored_key_is_not_sent_to_a_new_address(model, owner):
    with ScriptedModel() as other, pytest.raises(Refusal, match="Enter the key again"):
        editing.change(owner, Provider.objects.get(), url=other.url)


def test_budgets_are_read_and_set_by_api(api, project):
    defaults = {"task": "10", "session": None, "day": "100", "month": "250", "time_zone": "UTC"}
    assert api.get("/api/v1/budgets/").data == defaults
    assert api.patch("/api/v1/budgets/", {"task": 0.5, "month": None}).data == {
        **defaults,
        "task": "0.5",
        "month": None,
    }
    route = f"/api/v1/projects/{project.pk}/budgets/"
    shared = api.patch("/api/v1/budgets/", {"month": "90"}).data["time_zone"]
    own = api.patch(route, {"day": 0, "month": None}).data
    assert own == {"task": None, "session": None, "day": "0", "month": "90", "time_zone": shared}
    for bad in ({"daily": 5}, {"task": -1}, {"time_zone": "../etc"}, {"day": [1]}):
        refused = api.patch("/api/v1/budgets/", bad)
        assert (refused.status_code, list(refused.data)) == (400, list(bad))


def test_each_setting_needs_its_role(model, member, workspace, session):
    viewer, developer, maintainer = map(member, (MemberRole.VIEWER, MemberRole.DEVELOPER, MemberRole.MAINTAINER))
    slots, provider = preferences.workspace_slots(workspace), Provider.objects.get()
    for refused, allowed, change in [
        (viewer, developer, lambda user: preferences.choose_for_session(user, session, "openai:scripted")),
        (developer, maintainer, lambda user: preferences.choose(user, workspace.pk, slots, {"workspace": ""})),
        (developer, maintainer, lambda user: preferences.set_budget(user, workspace, None, {"task": "9"})),
        (developer, maintainer, lambda user: editing.describe(user, Model.objects.get(), context_tokens="8k")),
    ]:
        with pytest.raises(Forbidden):
            change(refused)
        change(allowed)
    with pytest.raises(Forbidden):
        editing.change(maintainer, provider, key="mine")


def test_another_workspaces_models_and_spend_are_out_of_sight(model, ask, api, client, owner, project):
    ask()
    Membership.objects.update(workspace=Workspace.objects.create(name="Other"))
    client.force_login(owner)
    pages = [f"/settings/providers/{Provider.objects.get().pk}/", f"/settings/models/{Model.objects.get().pk}/"]
    assert [client.get(page).status_code for page in pages] == [404, 404]
    assert api.get(f"/api/v1/spend/?project={project.pk}").data["calls"] == 0
    assert b"scripted" not in client.get("/spend.csv").content + client.get("/admin/llm/call/").content


def test_connecting_goes_on_only_to_a_page_of_brabos(scripted, client, owner):
    client.force_login(owner)
    form = {"kind": "openai", "url": scripted.url, "key": scripted.key, "model": "scripted"}
    assert client.post("/connect/?next=//elsewhere.test/", form).url == "/"


def test_text_stays_text_in_the_export_and_on_the_pages(model, ask, client, owner, project):
    project.name = '=HYPERLINK("x"),<i>é'
    project.save()
    ask()
    client.force_login(owner)
    (row,) = csv.DictReader(io.StringIO(client.get("/spend.csv").content.decode("utf-8-sig")))
    assert (row["project"], row["input_tokens"], row["cost_usd"]) == (f"'{project.name}", "100", "")
    for page in ("/spend/", "/settings/budgets/", "/admin/llm/call/"):
        assert "&lt;i&gt;é" in client.get(page).text and "<i>é" not in client.get(page).text


def test_a_sessions_panel_shows_its_model_and_spend_and_changes_the_model(connect, ask, client, owner, session):
    connect(name="other")
    connect()
    ask()
    client.force_login(owner)
    route = f"/sessions/{session.pk}/model/"
    assert all(words in client.get(route).text for words in ("The workspace&#x27;s model", "120 tokens", "0%"))
    assert "Chosen for this session" in client.post(route, {"model": "openai:other"}).text
    assert ask().model == "openai:other"


def test_the_spend_card_says_what_approving_adds(model, ask, owner, workspace):
    preferences.set_budget(owner, workspace, None, {"task": "0"})
    with pytest.raises(Wait):
        ask()
    proposal = Action.objects.get().proposal
    card = render_to_string(proposal.template, {"proposal": proposal, **proposal.card_context()})
    assert "Approving makes it <strong>$1.00</strong>" in card and "no known price" in card
