from playwright.sync_api import expect

from apps.actions import policies
from apps.actions.models import Policy
from tests.support.browser import assert_accessible_everywhere


def explain(page, command):
    page.get_by_label("Command", exact=True).fill(command)
    page.get_by_role("button", name="Explain").click()
    return page.locator("#verdict")


def test_rules_are_written_tried_and_overridden(page, project, proposer):
    page.goto(f"/projects/{project.pk}/policy/")
    page.get_by_role("radio", name="Supervised").check()
    page.locator("#project-allow").fill("Terminal(npm test:*)\n\n")
    page.locator("#project-deny").fill("Terminal(rm:*")
    page.get_by_role("button", name="Save the policy").click()
    expect(page.get_by_role("alert")).to_contain_text("The deny rule “Terminal(rm:*” is not valid")
    expect(page.locator("#project-deny")).to_be_focused()
    page.locator("#project-deny").fill("Terminal(rm:*)")
    page.get_by_role("button", name="Save the policy").click()
    expect(page.get_by_text("The policy is saved")).to_be_visible()
    expect(explain(page, "npm test && rm x")).to_contain_text("It is denied. The project's rule Terminal(rm:*)")
    expect(explain(page, "npm test | wc")).to_contain_text("It asks first. No rule allows wc.")

    page.locator("summary", has_text="ada").click()
    page.get_by_role("combobox", name="Preset").select_option("balanced")
    assert_accessible_everywhere(page)
    page.get_by_role("button", name="Save for ada").click()
    expect(page.get_by_text("The overrides for ada are saved")).to_be_visible()
    page.get_by_label("As", exact=True).select_option("ada")
    expect(explain(page, "npm test | wc")).to_contain_text("It runs.")


def test_an_exported_file_is_imported_and_a_broken_one_changes_nothing(page, project, owner):
    permissions = policies.configure(owner, project, permissions={"deny": ["WriteFile(café/**)"]}).permissions
    page.goto(f"/projects/{project.pk}/policy/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()

    def upload(content):
        file = {"name": "permissions.json", "mimeType": "application/json", "buffer": content}
        page.get_by_label("File to import").set_input_files(file)
        page.get_by_role("button", name="Import", exact=True).click()

    upload(b'{"allow": ["Terminal()"], "deny": ["rm"]}')
    expect(page.get_by_role("alert")).to_contain_text("The deny rule “rm” is not valid")
    assert Policy.of(project.pk).permissions == permissions
    policies.configure(owner, project, permissions={})
    upload(download.value.path().read_bytes())
    expect(page.get_by_text("0 allow, 0 ask, 1 deny")).to_be_visible()
    assert Policy.of(project.pk).permissions == permissions


def test_always_allow_in_the_thread_settles_the_matching_card(page, propose, session):
    first, second, other = map(propose, ["npm test", "npm test -- -u", "npm install"])
    page.goto(f"/sessions/{session.pk}/")
    expect(page.locator(f"#action-{first.pk}")).to_contain_text("Terminal(npm test:*)")
    page.locator(f"#action-{first.pk} [data-always]").click()
    expect(page.locator(f"#action-{second.pk}")).to_have_attribute("data-status", "approved")
    expect(page.locator(f"#action-{other.pk}")).to_have_attribute("data-status", "pending")
    assert_accessible_everywhere(page)
