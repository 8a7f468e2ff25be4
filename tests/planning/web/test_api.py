from apps.accounts import tokens
from apps.accounts.models import MemberRole, Membership, Token, User, Workspace
from apps.actions.models import Action
from apps.llm import preferences
from apps.planning.models import PlannedTask, Rule, Story
from apps.timeline import sessions
from tests.support.model import Reply, call, together
from tests.support.plans import ASSIGN, MODULES, OVER, PLAN
from tests.support.waiting import drain

ADR = {"title": "Codes are strings", "context": "Zeros.", "decision": "Keep codes as text.", "consequences": "None."}
LISTS = ("briefs", "rules", "stories", "coverage", "architecture", "adrs", "plans", "agents", "inquiries", "code/tree")


def test_a_script_takes_a_brief_to_agents_at_work(api, adopted, planners):
    planners.set(**PLAN | {"architect": [together(MODULES, ASSIGN, call("record_adrs", adrs=[ADR])), OVER]})
    project = f"/api/v1/projects/{adopted.pk}/"
    brief = f"/api/v1/briefs/{api.post(f'{project}briefs/', {'text': 'Track parcels.'}).json()['id']}/"
    assert api.post(f"{brief}ready/").status_code == api.post(f"{brief}retry/").status_code == 409
    drain()
    assert api.get(brief).json()["why_not_ready"] is None and api.post(f"{brief}ready/").json()["stage"] == "backlog"
    drain()
    assert "to" in api.post(f"{brief}messages/", {"text": "Hi", "to": "qa"}).json()
    ids = [story["id"] for story in api.get(f"{project}stories/?status=draft").json()["results"]]
    assert "stories" in api.post(f"{project}stories/promote/", {"stories": [*ids, 10**30]}).json()
    assert api.post(f"{project}stories/promote/", {"stories": ids}).status_code == 204
    drain()
    read = {name: api.get(f"{project}{name}/").json() for name in LISTS}
    assert read["briefs"]["results"][0]["stage"] == "build" and read["plans"]["results"][0]["at_once"] == 2
    assert [module["depends_on"] for module in read["architecture"]["modules"]] == [[], ["api"]]
    assert [story["tasks"][0]["started"] for story in read["stories"]["results"]] == [True, False]
    assert read["adrs"]["results"][0]["task_status"] == "in_progress"
    team = {agent["name"]: agent for agent in read["agents"]["results"]}
    assert (team["dev-api"]["state"], team["dev-web"]["state"], team["dev-web"]["module"]) == ("waiting", "idle", "web")
    assert api.post(f"/api/v1/agents/{team['dev-web']['id']}/rearm/").status_code == 409


def test_an_edit_changes_only_what_it_gives_and_strangers_reach_nothing(api, drafted, adopted):
    project = f"/api/v1/projects/{adopted.pk}/"
    story, task = (
        f"/api/v1/stories/{Story.objects.first().pk}/",
        f"/api/v1/planned-tasks/{PlannedTask.objects.last().pk}/",
    )
    for url in (story, task, f"/api/v1/rules/{Rule.objects.first().pk}/"):
        before = api.get(url).json()
        assert api.patch(url, {"title": "Renamed"}).json() == before | {"title": "Renamed"}
        assert api.patch(url, []).status_code == api.patch(url, {"title": "x" * 201}).status_code == 400
    for bad in ({"criteria": []}, {"rules": [0]}, {"non_functional": [{"kind": "speed", "text": "Fast"}]}):
        assert api.patch(story, bad).json().keys() == bad.keys()
    rule = api.post(f"{project}rules/", {"title": "Parcels weigh little"}).json()
    assert api.get(f"{project}coverage/").json()["uncovered_rules"] == [rule["id"]]
    assert api.delete(f"/api/v1/rules/{rule['id']}/").status_code == 204
    assert api.post(f"{story}return/", {"reason": "Too big."}).json()["status"] == "returned"
    stranger = User.objects.create_user("stranger")
    Membership.objects.create(user=stranger, workspace=Workspace.objects.create(name="Other"), role=MemberRole.OWNER)
    api.credentials(HTTP_AUTHORIZATION=f"Bearer {tokens.issue(stranger, Token.Purpose.API)}")
    urls = [story, task, f"/api/v1/briefs/{drafted.brief.pk}/", *(f"{project}{name}/" for name in LISTS)]
    assert {api.get(url).status_code for url in urls} == {404}


def test_a_follow_up_makes_a_question_unanswered_at_once(api, owner, adopted, planners):
    planners.set(analyst=[Reply(text="Flat.")])
    asked = api.post(f"/api/v1/projects/{adopted.pk}/inquiries/", {"question": "How is it charged?"}).json()
    url = f"/api/v1/inquiries/{asked['id']}/"
    assert api.post(f"{url}task/", {"title": "Change it"}).status_code == 409
    drain()
    assert [api.get(url).json()[name] for name in ("status", "answer")] == ["answered", "Flat."]
    assert "Flat." in api.post(f"{url}task/", {"title": "Change it"}).json()["description"]
    sessions.say(owner, adopted.inquiries.get().session, "Why?")
    assert [api.get(url).json()[name] for name in ("status", "answer")] == ["working", None]


def test_a_question_names_the_budgets_card_that_it_waits_for(api, owner, workspace, adopted, planners):
    preferences.set_budget(owner, workspace, adopted, {"day": "0"})
    planners.set(analyst=[Reply(text="Flat.")])
    asked = api.post(f"/api/v1/projects/{adopted.pk}/inquiries/", {"question": "How is it charged?"}).json()
    drain()
    waiting = api.get(f"/api/v1/inquiries/{asked['id']}/").json()
    assert (waiting["status"], waiting["decision"]) == ("working", Action.objects.pending().get(kind="spend").pk)
