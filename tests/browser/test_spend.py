from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from apps.llm.models import Call
from tests.support.browser import assert_accessible_everywhere


def test_spend_is_charted_narrowed_to_a_week_and_exported(page, project):
    page.goto("/spend/")
    expect(page.get_by_text("No model was called")).to_be_visible()
    for days_ago, cost in ((0, 1_500_000), (20, 3_000_000)):
        Call.objects.create(
            workspace=project.workspace,
            project=project,
            agent="ada",
            model="openrouter:" + "long-name/" * 12,
            outcome="answered",
            input_tokens=1000,
            cached_tokens=750,
            cost=cost,
            started_at=timezone.now() - timedelta(days=days_ago),
        )
    page.reload()
    expect(page.locator(".figures")).to_contain_text("$4.50")
    expect(page.locator(".figures")).to_contain_text("75%")
    assert [bar.get_attribute("height") for bar in page.locator(".days rect").all()] == ["100.00%", "50.00%"]
    assert_accessible_everywhere(page)

    page.get_by_label("Period").select_option("7")
    expect(page.locator(".figures")).to_contain_text("$1.50")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    _, row = download.value.path().read_text().splitlines()
    assert row.endswith(f",1.5,{project.pk}")
