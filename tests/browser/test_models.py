from playwright.sync_api import expect

from apps.llm.models import Budget, Provider
from apps.llm.providers import choice
from apps.projects.models import Agent
from tests.support.browser import assert_accessible_everywhere
from tests.support.model import call, in_turn


def test_a_first_model_is_connected_after_a_wrong_key_and_a_look_at_the_list(page, scripted, session):
    scripted.respond = in_turn(call("confirm_connection", word="ready"))
    page.goto("/connect/?next=/settings/budgets/")
    page.get_by_label("Provider").select_option("compatible")
    page.get_by_label("Address").fill(f"{scripted.url}/chat/completions ")
    page.get_by_label("API key").fill("wrong-key")
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_role("alert")).to_contain_text("rejected the key")
    expect(page.get_by_label("API key")).to_be_focused()

    page.get_by_label("API key").fill(scripted.key)
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#trial")).to_contain_text("lists 1 model: scripted")
    page.get_by_label("Model", exact=True).fill("scripted")
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#trial")).to_contain_text("can call tools")
    assert not Provider.objects.exists()
    assert_accessible_everywhere(page)

    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("Limits, in US dollars")).to_be_visible()
    assert choice.choose(session, None).label == "compatible:scripted"


def test_a_second_provider_is_added_priced_and_chosen_for_an_area_and_an_agent(page, model, session, project):
    reviewer, dev = (Agent.objects.create(project=project, name=role, role=role) for role in ("qa", "dev"))
    model.listing = [{"id": "vendor/large", "context_length": 200_000}, {"id": "vendor/small"}]
    page.goto("/settings/models/")
    page.get_by_text("Add a provider").click()
    page.get_by_label("Provider", exact=True).select_option("openrouter")
    page.get_by_label("Address").fill(model.url)
    page.get_by_label("API key").fill(model.key)
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("row", name="vendor/large")).to_contain_text("200k")
    assert model.key not in page.content()
    assert_accessible_everywhere(page)
    page.get_by_label("Find a model").fill("SMALL")
    expect(page.get_by_role("link", name="vendor/large")).to_be_hidden()

    page.get_by_role("link", name="vendor/small").click()
    page.wait_for_url("**/settings/models/*/")
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#trial")).to_contain_text("did not call the tool")
    page.get_by_label("Input, US$").first.fill("$0.15")
    page.get_by_label("Output, US$").fill("0,60")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("$0.15 / $0.60")).to_be_visible()
    assert_accessible_everywhere(page)

    page.goto("/settings/models/")
    page.get_by_label("Review", exact=True).select_option("openrouter:vendor/large")
    page.get_by_label("Effort for Review").select_option("max")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Uses openrouter:vendor/large at max effort, chosen for review")).to_be_visible()
    assert_accessible_everywhere(page)

    page.get_by_role("link", name="Shop").click()
    page.get_by_label("dev", exact=True).select_option("openrouter:vendor/small")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Uses openrouter:vendor/small, chosen for dev")).to_be_visible()
    assert_accessible_everywhere(page)
    assert [choice.choose(session, agent).model.name for agent in (reviewer, dev)] == ["vendor/large", "vendor/small"]


def test_a_bad_budget_is_refused_beside_its_field_and_a_good_one_is_saved(page, project):
    page.goto("/settings/budgets/")
    page.get_by_label("Each task").fill("5")
    page.get_by_label("Each project, a day").fill("1,000")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("thousands or decimals")
    page.get_by_label("Each project, a day").fill("0")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Used up")).to_be_visible()
    assert Budget.objects.values_list("task", "day").get() == (5_000_000, 0)
    assert_accessible_everywhere(page)
