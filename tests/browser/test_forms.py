"""Forms save where the page says, and nothing that was typed is lost."""

from playwright.sync_api import expect

from apps.accounts.models import Membership
from apps.actions import decisions, policies
from apps.actions.models import Action
from apps.delivery.commands import reviews
from apps.delivery.models import Comment
from apps.insights.models import Analysis, Hypothesis
from apps.llm import preferences
from apps.llm.money import DOLLAR
from apps.members import members
from apps.projects.models import Agent
from tests.support.model import together
from tests.support.polling import wait_for
from tests.support.shop import DONE, QUICK, write

LINKS = """() => [...document.querySelectorAll("main a[href]:not([download])")]
    .filter((link) => link.origin === location.origin && !link.hash && link.checkVisibility())
    .map((link) => [link.getAttribute("href"), link.href, Boolean(link.closest("form"))])"""
TARGETS = """(page) => [...(page ? new DOMParser().parseFromString(page, "text/html") : document).forms]
    .map((form) => new URL(form.getAttribute("hx-post") ?? form.getAttribute("action") ?? "", location.href).href)"""


def test_every_link_of_every_settings_page_leads_to_its_address_and_its_forms(page, site, adopted, model):
    """A link is followed once, and from each page on which it stands inside a form.

    The walk goes on from wherever a link has led, and loads another page only when that one has no link left.
    """
    starts = ["/settings/models/", f"/projects/{adopted.pk}/settings/", f"/insights/?project={adopted.pk}&tab=analysts"]
    pages, followed = dict.fromkeys(site + path for path in starts), set()

    def links_left(address):
        return [(href, goal, form) for href, goal, form in pages[address] if (goal, form and address) not in followed]

    while unfinished := [address for address in pages if pages[address] is None or links_left(address)]:
        if (address := page.url) not in unfinished:
            page.goto(address := unfinished[0])
        if pages[address] is None:
            pages[address] = [link for link in page.evaluate(LINKS) if "/api/" not in link[1]]
            continue
        href, goal, in_form = links_left(address)[0]
        followed |= {(goal, False), (goal, in_form and address)}
        with page.expect_navigation() as arrival:
            page.locator(f'main {"form" * in_form} a[href="{href}"]:visible').first.click()
        assert page.url == goal and arrival.value.ok
        assert page.evaluate(TARGETS) == page.evaluate(TARGETS, arrival.value.text())
        if "/settings/" in goal or goal.endswith("/policy/"):
            pages.setdefault(goal)
    assert len(pages) > 15


def test_a_form_saves_into_the_workspace_that_its_page_shows(page, owner, workspace):
    other = members.create_workspace(owner, "Other")
    page.goto("/settings/budgets/")
    tab = page.context.new_page()
    tab.goto("/settings/budgets/")
    with tab.expect_navigation():
        tab.get_by_role("button", name="Other").click()
    page.get_by_label("The workspace, a month").fill("3")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    expect(page.get_by_label("The workspace, a month")).to_have_value("3")
    assert preferences.budget_of(workspace).month == 3 * DOLLAR != preferences.budget_of(other).month


def test_typing_outlives_another_forms_answer_and_a_refusal_as_stale(page, owner, project):
    Agent.objects.create(project=project, name="ada", role="dev")
    page.goto(f"/projects/{project.pk}/policy/")
    rules = page.locator("[name=deny]").first
    rules.fill("Terminal(mine)")
    policies.configure(owner, project, permissions={"deny": ["Terminal(theirs)"]})
    page.locator(".override > summary").click()
    page.get_by_role("button", name="Save for ada").click()
    expect(page.get_by_text("The overrides for ada are saved.")).to_be_visible()
    expect(rules).to_have_value("Terminal(mine)")
    page.get_by_role("button", name="Save the policy").click()
    expect(page.locator("#refusal")).to_contain_text("Someone changed this")
    expect(rules).to_have_value("Terminal(mine)")
    page.reload()
    expect(rules).to_have_value("Terminal(theirs)\n")


def test_a_reworded_hypothesis_outlives_accepting_another(page, project, session):
    agent = Agent.objects.create(project=project, name="ada", role="dev")
    analysis = Analysis.objects.create(project=project, session=session, analyst="psychologist", status="done")
    for words in ("Run the tests.", "Read the rules."):
        Hypothesis.objects.create(analysis=analysis, agent=agent, title=words, instruction=words, confidence="high")
    page.goto("/insights/")
    boxes = page.get_by_label("What to tell ada")
    boxes.last.fill("In my own words.")
    with page.expect_navigation():
        page.get_by_role("button", name="Accept").first.click()
    expect(boxes).to_have_value("In my own words.")


def test_what_is_typed_just_after_send_stays(page, session):
    held = []
    page.route("**/messages/", lambda route: held.append(route))
    page.goto(f"/sessions/{session.pk}/")
    box = page.get_by_label("Message to the agents")
    box.fill("First.")
    box.press("Control+Enter")
    wait_for("the message to be on its way", lambda: page.title() and held)
    page.keyboard.type("Second")
    held[0].continue_()
    expect(box).to_have_value("Second")
    expect(page.locator("#events")).to_contain_text("First.")


def test_a_comment_that_is_being_written_is_kept_and_approving_asks_first(page, start, scripts, owner):
    work = start([*QUICK, together(write("NOTES.md", "One\nTwo\nThree\nFour\n"), DONE)], test_command="")
    work.do(reviews.request_changes, None, "Add notes.")
    page.goto("/inbox/")

    def begin(code, text):
        page.locator(".row > code", has_text=code).last.click()
        page.get_by_placeholder("What should change here?").fill(text)

    page.locator(".card-review > summary").click()
    page.get_by_label("What should change?").fill("Nearly there.")
    begin("One", "Before the switch")
    page.get_by_role("button", name="Since the last review").click()
    expect(page.locator(".file")).to_have_count(1)
    expect(page.locator(".note")).to_contain_text("Before the switch")
    expect(page.get_by_label("What should change?")).to_have_value("Nearly there.")
    expect(page.locator(".unsent")).to_contain_text("You have 1 unsent comment")

    asked = []
    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    page.locator("[data-approve]").click()
    assert "not sent" in asked[0] and Action.objects.pending().exists()

    begin("Two", "Before the request")
    page.get_by_role("button", name="Send to dev").click()
    expect(page.locator(".card[data-status=pending]")).to_have_count(0)
    sent = [(one.text, one.review.text) for one in Comment.objects.order_by("pk")]
    assert sent == [("Before the switch", "Nearly there."), ("Before the request", "Nearly there.")]
    expect(page.locator("#rescued")).to_be_empty()


def test_approving_anyway_keeps_the_comment_as_a_draft(page, passed):
    page.goto(f"/tasks/{passed.pk}/changes/")
    page.locator(".row > code").last.click()
    page.get_by_placeholder("What should change here?").fill("For later")
    page.once("dialog", lambda dialog: dialog.accept())
    page.locator("[data-approve]").click()
    expect(page.locator("[data-approve]")).to_have_count(0)
    assert Comment.objects.get(review=None).text == "For later"


def test_words_whose_form_a_refresh_removes_are_shown(page, owner, propose):
    card = propose("make release")
    page.goto("/inbox/")
    page.get_by_label("Reason to deny").fill("Not on a Friday")
    decisions.decide(owner, card, approve=True)
    expect(page.locator("#rescued")).to_contain_text("Not on a Friday")


def test_a_removed_members_page_says_so_and_stops_trying(page, browser, site, owner):
    # A context of its own, since a refused socket is a console error.
    with browser.new_context(base_url=site, storage_state=page.context.storage_state()) as context:
        page, tries = context.new_page(), []
        page.clock.install()
        page.on("websocket", lambda socket: tries.append(socket))
        page.goto("/inbox/")
        Membership.objects.filter(user=owner).delete()
        expect(page.locator("#offline")).to_contain_text("no longer have access")
        before = len(tries)
        page.clock.run_for(60_000)
        assert page.title() and len(tries) == before


def test_a_phones_menus_can_be_hit_with_a_thumb(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto("/settings/budgets/")
    boxes = [link.bounding_box() for link in page.locator("nav a:visible").all()]
    assert len(boxes) > 10 and min(min(box["width"], box["height"]) for box in boxes) >= 44
