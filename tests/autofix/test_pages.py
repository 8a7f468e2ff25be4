from playwright.sync_api import expect

from apps.accounts.models import MemberRole, Membership, User, Workspace
from apps.delivery.models import Task
from tests.autofix.conftest import CHECK, GIVE_UP, NEW_PAGE
from tests.support.browser import assert_accessible


def test_a_person_sets_a_schedule_runs_it_now_and_decides_on_the_report(manual, page, live_worker):
    manual.commit(NEW_PAGE)
    manual.agent(GIVE_UP)
    manual.scripts.set("Resolve the failing check", [GIVE_UP])
    page.goto(f"/projects/{manual.project.pk}/autofix/")
    page.get_by_label("Check", exact=True).fill(CHECK)
    page.get_by_label("Schedule").fill("0 3 * *")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("this has 4")
    page.get_by_label("Schedule").fill("0 3 * * *")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#autofix-runs")).to_contain_text("At 03:00 every day, UTC time")

    page.get_by_role("button", name="Run now").click()
    page.get_by_label("Recommendation").fill("Delete the draft.")
    assert_accessible(page)
    page.get_by_role("button", name="Make it a task").click()
    expect(page.locator(".card")).to_have_attribute("data-status", "executed")
    assert Task.objects.get(role="dev").description == "Delete the draft."


def test_a_viewer_only_reads_and_another_workspace_sees_nothing(manual, member, client):
    run = manual.start(check="echo '<marquee>'")
    pages = [f"/projects/{manual.project.pk}/autofix/", run.get_absolute_url()]
    client.force_login(member(MemberRole.VIEWER))
    for html in (client.get(page).text for page in pages):
        assert "&lt;marquee&gt;" in html and "<marquee>" not in html and ">Save<" not in html
    assert client.post(f"{pages[0]}run/").status_code == 403

    stranger = User.objects.create_user("stranger")
    Membership.objects.create(user=stranger, workspace=Workspace.objects.create(name="Other"), role=MemberRole.OWNER)
    client.force_login(stranger)
    assert [client.get(page).status_code for page in pages] == [404, 404]
