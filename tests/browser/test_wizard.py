"""Creating one project and adopting another on a real Gitea, each as far as a merged task."""

import re

from playwright.sync_api import expect

from apps.delivery.models import Task
from apps.projects.models import Project
from tests.support import shop
from tests.support.browser import assert_accessible, assert_accessible_everywhere
from tests.support.model import together
from tests.support.polling import wait_for
from tests.support.switches import switch_off
from tests.support.waiting import skip_timers

TASK_MS = 90_000


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_pull_request(page):
    page.get_by_label("Title").fill(shop.TITLE)
    switch_off(Project.objects.latest("pk"))
    press(page, "Start the task")
    page.wait_for_url(re.compile(r"/tasks/\d+/$"))
    task_page = page.url
    page.goto("/inbox/")
    page.locator(".card", has_text="open a pull request").locator("[data-approve]").click(timeout=TASK_MS)
    merge_card = page.locator(".card", has=page.get_by_role("heading", name=re.compile("^Merge")))
    expect(merge_card).to_be_visible(timeout=TASK_MS)
    return task_page, merge_card


def wait_for_merge(page, task_page):
    task = Task.objects.filter(pk=task_page.split("/")[-2])
    wait_for("the merge", lambda: skip_timers() or page.wait_for_timeout(500) or task.filter(status="merged").exists())
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()


def test_one_project_is_created_and_another_adopted_and_both_get_a_task_merged(page, gitea, scripts, live_worker):
    page.goto("/projects/new/")
    press(page, "Create a repository")
    page.get_by_role("radio", name="Gitea").check()
    page.get_by_label("Address").fill(gitea.url)
    page.get_by_label("Access token").fill(gitea.new_token(["read:user", "read:repository", "write:issue"]))
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("repository: Read and Write")
    assert_accessible(page)
    page.get_by_label("Access token").fill(gitea.token)
    press(page, "Continue")
    with page.expect_response("**/remember/"):
        page.get_by_label("Name").fill("parcels")
    page.reload()
    expect(page.get_by_label("Name")).to_have_value("parcels")
    press(page, "Continue")
    page.get_by_label("Test command").fill(shop.TESTS)
    press(page, "Show the plan")
    expect(page.locator(".plan-steps")).to_contain_text("Create the private repository bot/parcels")
    assert_accessible_everywhere(page)
    press(page, "Approve the plan")
    expect(page.get_by_role("heading", name="parcels is ready")).to_be_visible(timeout=TASK_MS)
    assert_accessible(page)
    protections = gitea.call("GET", "/repos/bot/parcels/branch_protections")
    assert sorted(rule["rule_name"] for rule in protections) == ["dev", "main", "qa"]
    assert "How it was tested" in gitea.show("bot/parcels", "main", ".gitea/pull_request_template.md")

    scripts.set(dev=[together(*(shop.write(path, text) for path, text in shop.FILES.items()), shop.DONE)])
    page.get_by_role("link", name="Open the project").click()
    task_page, merge_card = open_pull_request(page)
    merge_card.locator("[data-approve]").click()
    wait_for_merge(page, task_page)
    assert [(pull["target"], pull["state"]) for pull in gitea.pulls("bot/parcels")] == [("dev", "merged")]

    path = gitea.new_repository(shop.FILES, "trunk")
    before = gitea.tip(path, "trunk")
    page.goto("/projects/new/")
    press(page, "Pick from a git host")
    expect(page.get_by_role("radio", name=f"bot on {gitea.url}")).to_be_checked()
    press(page, "Continue")
    page.get_by_label("Search").fill(path.partition("/")[2])
    expect(page.get_by_role("button", name="bot/parcels")).to_be_hidden()
    assert_accessible(page)
    press(page, path)
    expect(page.locator("#detected")).to_contain_text("unittest")
    press(page, "Review a plan first")
    page.get_by_role("radio", name="Gitflow").check()
    expect(page.locator(".plan-steps")).to_contain_text("Create the branch qa from trunk")
    press(page, "Adopt as is")

    scripts.set(dev=shop.QUICK)
    task_page, _ = open_pull_request(page)
    assert (gitea.tip(path, "trunk"), gitea.tip(path, "dev")) == (before, None)
    gitea.merge(path, 1, "squash")
    wait_for_merge(page, task_page)
    assert "RATE * parcels" in gitea.show(path, "trunk", "store/shipping.py")
