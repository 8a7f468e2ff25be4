import pytest

from apps.repos.hosts.interface import BranchRules, HostFailure, NotYet
from tests.repos.hosts.conftest import BRANCH, open_on, server_of


@pytest.mark.parametrize("owned_by_team", [False, True])
def test_an_account_that_only_writes_can_tell_who_else_does(gitea, owned_by_team):
    """With the least scopes that the manual names. `writer` is Brabo here."""
    opened = open_on(gitea)
    path, number = opened.path, opened.number
    gitea.require(path, "main", reviews=1)
    if owned_by_team:
        gitea.call("POST", "/orgs", username="crew")
        team = {
            "name": "all",
            "permission": "read",
            "units": ["repo.code", "repo.pulls"],
            "includes_all_repositories": True,
        }
        gitea.call("PUT", f"/teams/{gitea.call('POST', '/orgs/crew/teams', **team)['id']}/members/reader")
        path = gitea.call("POST", f"/repos/{path}/transfer", new_owner="crew")["full_name"]
    gitea.call("PUT", f"/repos/{path}/collaborators/admin", permission="write")
    for text in ("Too dear", "And a test"):
        gitea.call("POST", f"/repos/{path}/pulls/{number}/reviews", "admin", event="REQUEST_CHANGES", body=text)
    gitea.call("POST", f"/repos/{path}/pulls/{number}/reviews", "reader", event="REQUEST_CHANGES", body="Mine too")
    gitea.review(path, number, "From the owner", user="bot")
    server = server_of(gitea, gitea.new_token(["read:user", "write:repository", "write:issue"], "writer"))
    host = server.host(path)

    remarks = {one.text: one.can_write for one in host.remarks(number)}

    assert remarks == {"Too dear": True, "And a test": True, "Mine too": False, "From the owner": not owned_by_team}
    assert (server.account().missing, server.account().owners) == ((), ("writer",))
    assert path in [one.path for one in server.search(path)]
    assert host.rules("main") == BranchRules(protected=True, required_reviews=1)
    with pytest.raises(HostFailure, match="Check the account's role"):
        host.protect(BRANCH)


def test_a_repository_is_created_for_an_organisation(gitea):
    gitea.call("POST", "/orgs", username="guild")
    server = server_of(gitea)
    assert "guild" in server.account().owners
    assert server.create("guild", "tools", private=False).path == "guild/tools"


def test_a_merge_says_what_it_waits_for(gitea):
    opened = open_on(gitea)
    at, pull = f"/repos/{opened.path}", f"/repos/{opened.path}/pulls/{opened.number}"
    rule = {"enable_status_check": True, "status_check_contexts": ["tests"], "block_on_rejected_reviews": True}
    gitea.call("POST", f"{at}/branch_protections", rule_name="ma*", **rule)
    gitea.call("POST", f"{pull}/reviews", "writer", event="REQUEST_CHANGES", body="No")
    gitea.call("PATCH", pull, title="WIP: Raise the price")
    gitea.review(opened.path, opened.number, "Still thinking", event="PENDING", user="bot")
    cures = {
        "work-in-progress": lambda: gitea.call("PATCH", pull, title="Raise the price"),
        "the checks": lambda: gitea.set_check(opened.path, opened.head, "tests", "success"),
        "asked for changes": lambda: gitea.approve(opened.path, opened.number),
    }
    assert opened.host.rules("main") == BranchRules(protected=True, required_checks=("tests",))
    assert [one.text for one in opened.host.remarks(opened.number)] == ["No"]

    for wait, cure in cures.items():
        with pytest.raises(NotYet, match=wait):
            opened.merge()
        cure()
    opened.merge()

    assert opened.host.pull(opened.number).state == "merged"


def test_brabos_statuses_do_not_meet_a_rule_that_any_check_would(gitea):
    opened = open_on(gitea)
    rule = {"rule_name": "main", "enable_status_check": True, "status_check_contexts": ["*", "brabo/qa"]}
    gitea.call("POST", f"/repos/{opened.path}/branch_protections", **rule)
    opened.host.set_status(opened.head, "qa", "success", "")
    with pytest.raises(NotYet, match="own statuses do not count"):
        opened.merge()
    gitea.set_check(opened.path, opened.head, "ci / tests", "success")
    opened.merge()
    assert opened.host.pull(opened.number).state == "merged"
