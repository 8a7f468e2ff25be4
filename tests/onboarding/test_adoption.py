import pytest

from apps.actions.models import Action
from apps.onboarding import locate
from apps.projects.models import Project
from tests.support import repos


def test_a_repository_is_found_again_however_it_is_typed(api, store):
    body = {"name": "Store", "repository": str(store), "autonomy": "supervised", "max_parallel": 3}
    made = api.post("/api/v1/projects/", body).json()
    assert (made["autonomy"], made["max_parallel"], made["test_command"]) == ("supervised", 3, None)
    assert api.get("/api/v1/projects/", {"repository": f" {store}/../{store.name}/ "}).json()["results"] == [made]
    changed = api.patch(f"/api/v1/projects/{made['id']}/", {"test_command": "make test", "autonomy": "balanced"}).json()
    assert changed == {**made, "test_command": "make test", "autonomy": "balanced"}


@pytest.mark.parametrize(
    "bad",
    [
        {"repository": "/"},
        {"name": " "},
        {"autonomy": "bold"},
        {"max_parallel": 0},
        {"host": "bitbucket"},
        {"target": "nowhere"},
        {"permissions": {"allow": ["ls("]}},
    ],
)
def test_bad_input_names_its_field_and_makes_nothing(api, store, bad):
    reply = api.post("/api/v1/projects/", {"name": "Store", "repository": str(store), **bad})
    assert (reply.status_code, list(reply.json())) == (400, list(bad)) and not Project.objects.exists()


def test_the_status_says_what_is_missing(api, no_sandbox):
    status = api.get("/api/v1/status/").json()
    assert status["model"] is False and "uncontained" in status["sandbox"]


def test_an_empty_repository_is_refused_unless_its_first_commit_is_asked_for(api, tmp_path):
    repo = repos.bare(tmp_path / "empty.git", None, "trunk")
    reply = api.post("/api/v1/projects/", {"repository": str(repo)})
    assert "initial_commit" in reply.json()["repository"][0] and not Project.objects.exists()
    assert api.post("/api/v1/projects/", {"repository": str(repo), "initial_commit": True}).status_code == 201
    assert repos.git(repo, "rev-list", "--count", "trunk") == "1" and Action.objects.get().status == "executed"


def test_the_target_is_a_branch_that_exists(api, adopted, store):
    url = f"/api/v1/projects/{adopted.pk}/"
    assert "no branch dev" in api.patch(url, {"target": "dev"}).json()["target"][0]
    repos.git(store, "branch", "dev")
    changed = api.patch(url, {"target": "origin/dev", "commit_template": "feat: {title}"}).json()
    assert (changed["target"], changed["commit_template"]) == ("dev", "feat: {title}")
    assert api.patch(url, {"target": ""}).json()["target"] == ""


def test_a_token_connects_the_host_and_later_urls_use_that_connection(api, github):
    first, second = (f"{github.url}/{github.new_repository({'README.md': 'Shop'})}" for _ in range(2))
    assert list(api.post("/api/v1/projects/", {"repository": first, "token": github.token}).json()) == ["host"]
    assert list(api.post("/api/v1/projects/", {"repository": first, "host": "github"}).json()) == ["token"]
    reply = api.post("/api/v1/projects/", {"repository": first, "host": "GitHub", "token": github.token})
    assert (reply.status_code, reply.json()["host"]) == (201, "github") and github.token not in reply.text
    assert api.get("/api/v1/projects/", {"repository": f"{first}/tree/main"}).json()["results"] == [reply.json()]
    assert api.post("/api/v1/projects/", {"repository": f"{second}.git"}).json()["web_url"] == second


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("git@github.com:acme/shop.git", "github"),
        ("www.github.com/acme/shop/tree/main", "github"),
        ("https://gitlab.com/acme/web/shop/-/tree/main", "gitlab"),
        ("https://github.com.example.org/acme/shop", ""),
        ("https://git.example.org/github.com/shop", ""),
    ],
)
def test_only_the_public_hosts_are_recognised_by_name(text, kind):
    assert locate.public_kind(locate.url_in(text)) == kind
