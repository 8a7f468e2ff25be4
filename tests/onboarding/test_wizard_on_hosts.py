"""The wizard on git hosts, and the Hosts tab."""

import pytest

from apps.accounts.models import Credential, MemberRole
from apps.onboarding import hosts, starter_files
from apps.projects.models import Project
from apps.repos.hosts import connections
from apps.repos.models import Connection
from apps.timeline.models import Event
from tests.onboarding.conftest import Wizard
from tests.support import shop
from tests.support.hosts.fake import Reply
from tests.support.waiting import drain, skip_timers

FILES = {"README.md": "# Shop\n"}


@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_creating_makes_gitflow_under_the_real_owner(wizard, request, kind):
    """The browser test does this on Gitea."""
    host = request.getfixturevalue(kind)
    path = f"{host.login}/made-here"
    wizard.start(mode="create").connect(host)
    assert wizard.refusal(owner=host.login, repository_name="made here")[0] == "repository_name"
    assert wizard.refusal(owner="nobody", repository_name="made-here")[0] == "owner"
    shown = wizard.send(owner=host.login, repository_name="made-here").team().plan
    assert shown[0] == f"Create the private repository {path} on {host.url.removeprefix('http://')}"
    assert "is ready" in wizard.approve().text, wizard.states()
    on_host = connections.of(Project.objects.get().pk)
    assert all(on_host.rules(branch).protected for branch in ("dev", "qa", "main"))
    assert host.show(path, "dev", starter_files.TEMPLATES[host.kind]) == starter_files.template()
    assert (on_host.describe().default_branch, on_host.describe().private) == ("main", True)
    assert wizard.start(repository=f"{host.url}/{path}").plan == []
    wizard.start(mode="create").send(host=Connection.objects.get().pk)
    assert "exists already" in wizard.refusal(owner=host.login, repository_name="made-here")[1]


def test_a_fine_grained_token_creates_in_an_organisation_that_github_does_not_list(wizard, github):
    wizard.start(mode="create").send(host="github", url=github.url, token=github.new_token(None))
    assert wizard.draft.owners == ["bot"]
    assert "is ready" in wizard.send(owner=" @acme", repository_name="first", flow="trunk").team().approve().text
    assert Project.objects.get().repository.path == "acme/first"


def test_a_branch_whose_rules_demand_no_pull_request_is_offered_protection(wizard, github):
    path = github.new_repository(FILES)
    github.repo(path).rulesets = [{"type": "deletion"}]
    assert "none of them demands a pull request" in wizard.start(repository=f"{github.url}/{path}").connect(github).text
    assert wizard.team().plan[-1].startswith("Protect main")


def test_a_protected_branch_gets_its_files_by_pull_request_and_keeps_its_rules(wizard, gitea):
    path = gitea.new_repository(FILES | {".github/PULL_REQUEST_TEMPLATE.md": "Ours\n"}, "master")
    gitea.require(path, "master", reviews=2)
    before = gitea.tip(path, "master")
    assert wizard.start(repository=f"{gitea.url}/{path}/src/branch/master").step == "host"
    assert "needs 2 approving reviews" in wizard.connect(gitea).text and "bot account" in wizard.text
    shown = wizard.team().flow("gitflow").plan
    assert shown[0] == f"Open a pull request into master that adds {starter_files.POLICY}"
    assert not any(sentence.startswith("Protect master") for sentence in shown)
    assert "Pull request #1 is open" in wizard.approve().text and gitea.tip(path, "master") == before
    assert connections.of(Project.objects.get().pk).rules("master").required_reviews == 2

    assert wizard.start(repository=f"{gitea.url}/{path}").plan == shown[:1]
    wizard.approve()
    assert [(pull["branch"], pull["state"]) for pull in gitea.pulls(path)] == [("brabo/set-up", "open")]


def test_any_git_url_is_adopted_without_a_token_and_says_what_that_means(wizard, gitea):
    path = gitea.new_repository(shop.FILES)
    gitea.call("PATCH", f"/repos/{path}", private=False)
    text = wizard.start(repository=f"{gitea.url}/{path}/").send(host="git").text
    assert "no token for this address" in text and "unittest" in text
    wizard.team(as_is=wizard.button("as_is"))
    assert Project.objects.get().repository.location == f"{gitea.url}/{path}.git" and not Connection.objects.exists()


def test_a_draft_whose_connection_was_removed_asks_for_a_host_again(wizard, owner, github):
    wizard.start(mode="create").connect(github).send(owner="acme", repository_name="later").team()
    shown = wizard.button("plan")
    hosts.remove(owner, Connection.objects.get())
    assert wizard.send(plan=shown).step == "host" and not wizard.draft.is_approved


def test_a_plan_without_branch_protection_is_acknowledged(wizard, github):
    github.free = True
    wizard.start(mode="create").connect(github).send(owner="acme", repository_name="free", flow="trunk").team()
    assert "Upgrade" in wizard.approve().text and wizard.states()[-1] == ("protect_branch", "failed")
    wizard.decide(acknowledge="on")
    assert "is ready" in wizard.text and wizard.draft.finished_at
    assert Project.objects.get().repository.path == "acme/free"


def test_a_busy_host_is_waited_for_and_a_repository_from_before_a_crash_is_taken(wizard, github):
    wizard.start(mode="create").connect(github).send(owner="acme", repository_name="busy", flow="trunk").team()
    github.upcoming.append(Reply(429, headers={"Retry-After": "60"}))
    assert "rate" in wizard.approve().text and "tries again by itself" in wizard.text
    assert wizard.states()[0] == ("create_repository", "approved") and not Project.objects.exists()
    connections.server(Connection.objects.get()).create("acme", "busy", private=True)
    skip_timers()
    drain()
    assert "is ready" in wizard.text


def test_an_expired_token_fails_the_step_until_it_is_replaced(wizard, owner, github):
    path, token = github.new_repository(FILES), github.new_token()
    wizard.start(mode="adopt").send(host="github", url=github.url, token=token)
    assert path in wizard.client.get(f"{wizard.url}search/", {"q": path.partition("/")[2]}).text
    pages = [wizard.go("host").text, wizard.go("repository").send(repository=path).team().text]
    github.revoke(token)
    assert "expired" in wizard.approve().text
    settings, connection = Wizard(owner), Connection.objects.get()
    settings.url = f"/settings/hosts/{connection.pk}/test/"
    assert "expired" in settings.refusal()[1]
    settings.url = f"/settings/hosts/{connection.pk}/token/"
    assert settings.refusal(token=token)[0] == "token"
    pages.append(settings.send(token=github.token).text)
    wizard.decide()
    assert "is ready" in wizard.text
    stored = [wizard.draft.typed, wizard.draft.surveyed, *Event.objects.values_list("data")]
    assert not any(secret in str([*pages, *stored]) for secret in (token, github.token))


def test_only_an_owner_removes_a_connection_and_only_an_unused_one(wizard, member, hosted, github):
    repository = hosted(github, github.new_repository(FILES))
    maintainer = Wizard(member(MemberRole.MAINTAINER))
    wizard.url = maintainer.url = f"/settings/hosts/{repository.connection_id}/remove/"
    assert "in use by Shop" in wizard.refusal()[1]
    repository.delete()
    assert "owner role" in maintainer.refusal()[1]
    wizard.send()
    assert not Connection.objects.exists() and not Credential.objects.exists()
