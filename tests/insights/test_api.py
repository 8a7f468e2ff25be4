"""Insights through the API, and what its pages show to whom."""

from apps.accounts.models import MemberRole, User
from apps.actions import decisions
from apps.insights import analyses, tabs
from apps.timeline import sessions
from tests.support.insights import ASK, RULE, hypothesis, report, traits
from tests.support.waiting import drain


def send(api, route, body=None, status=200, method="post"):
    response = getattr(api, method)(f"/api/v1/{route}", body)
    assert response.status_code == status, response.content
    drain()
    return response.json() if response.content else None


def listed(api, route):
    return api.get(f"/api/v1/{route}").json()["results"]


def test_a_session_is_analysed_and_its_patch_applied_and_rolled_back(api, finished, project):
    send(api, f"sessions/{finished.pk}/analyse/", status=201)
    assert [one["status"] for one in listed(api, f"projects/{project.pk}/analyses/")] == ["done"]
    [found] = listed(api, f"projects/{project.pk}/hypotheses/?status=open")
    assert found["events"] == [{"session": finished.pk, "seq": 4, "sentence": "ada: It is done."}]
    send(api, f"hypotheses/{found['id']}/accept/")
    send(api, f"hypotheses/{found['id']}/dismiss/", status=409)
    send(api, f"actions/{listed(api, 'actions/?status=pending')[0]['id']}/approve/")
    versions = f"agents/{found['agent']}/instructions/"
    assert "0 to 1" in send(api, f"{versions}roll-back/", {"version": 7}, 400)["version"][0]
    send(api, f"{versions}roll-back/", {"version": 0}, 201)
    send(api, versions, {"text": "By hand.", "base": 2}, 201)
    assert [one["text"] for one in listed(api, versions)] == [RULE, "", "By hand."]


def test_precedents_the_profile_and_the_switches(api, reviewed, owner, project):
    session, here = reviewed.work(ASK), f"projects/{project.pk}"
    decisions.decide(owner, session.actions.get(), approve=True)
    [answer] = listed(api, f"{here}/answers/")
    kept = send(api, f"{here}/precedents/", {"source": answer["source"]}, 201)
    assert send(api, f"precedents/{kept['id']}/confirm/")["status"] == "confirmed"
    assert send(api, f"precedents/{kept['id']}/overrule/", {"instead": "No"})["answer"] == "No"

    reviewed.replies["anamnesis"] = [traits(("Questions", "Few", [sessions.say(owner, session, "Just decide.").pk]))]
    send(api, f"{here}/profile/update/", status=201)
    assert [one["value"] for one in send(api, "profile/", method="get")["traits"]] == ["few"]
    assert send(api, "profile/", {"opted_out": True}, method="patch") == {"opted_out": True, "traits": []}
    send(api, "profile/", status=204, method="delete")

    switch = f"{here}/psychologist/"
    assert send(api, switch, {"month": 2.5}, method="patch") == {"automatic": False, "each": "1", "month": "2.5"}
    assert "each" in send(api, switch, {"each": "lots"}, 400, "patch")
    assert "on" in send(api, switch, {"on": True}, 400, "patch")


def test_pages_keep_text_as_text_and_a_profile_to_its_person(client, reviewed, owner, project, member):
    markup = "<marquee>x</marquee>"
    session = reviewed.work(ASK, title=markup)
    decisions.decide(owner, session.actions.get(), approve=True, answer=[markup])
    reviewed.replies["anamnesis"] = [traits(("git", "expert", [sessions.say(owner, session, markup).pk]))]
    reviewed.replies["psychologist"] = [report(hypothesis(title=markup, explanation=markup, instruction=markup))]
    analyses.update_profile(owner, project)
    analyses.analyse(owner, reviewed.close(session))
    drain()
    paths = [f"/sessions/{session.pk}/event/4/", *(f"/insights/?project={project.pk}&tab={tab}" for tab in tabs.TABS)]

    def pages(user):
        client.force_login(user)
        return [client.get(path) for path in paths]

    own, others = ("".join(page.text for page in pages(user)) for user in (owner, member(MemberRole.VIEWER)))
    assert "&lt;marquee" in others and "<marquee" not in own + others
    assert "Git and code review" in own and "Git and code review" not in others
    assert "/accept/" in own and "/accept/" not in others
    assert {page.status_code for page in pages(User.objects.create_user("stranger"))} == {404}
    assert "no work to learn from" in client.get("/insights/").text
