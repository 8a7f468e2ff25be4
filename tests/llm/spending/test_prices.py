import pytest

from apps.llm import editing
from apps.llm.models import Model, Provider
from apps.llm.spending import budgets, ledger, prices
from apps.llm.templatetags.llm import price
from apps.llm.vendors import VENDORS
from apps.llm.wire.reply import Usage
from tests.support.model import Reply, in_turn

MOSTLY_CACHED = Usage(input=100_000, cached=90_000, output=1000)


def named(kind, name):
    return Model(provider=Provider(kind=kind, url=VENDORS[kind].url), name=name)


def test_a_current_model_has_its_own_price():
    model = named("anthropic", "claude-sonnet-5-6")
    assert prices.cost_of(model, MOSTLY_CACHED) == prices.Cost(10_000 * 2 + 9000 + 1000 * 10)
    assert price(model) == "$2.00 / $10.00"


@pytest.mark.parametrize(("kind", "name"), [("anthropic", "claude-opus-99-1-20990101"), ("openai", "gpt-99.1-sol")])
def test_a_model_newer_than_the_catalogue_is_estimated_from_its_family(kind, name):
    model = named(kind, name)
    cached, fresh = (prices.cost_of(model, usage) for usage in (MOSTLY_CACHED, Usage(input=100_000, output=1000)))
    assert cached.estimated and 0 < cached.micros < fresh.micros / 3
    assert price(model).startswith("~$")
    assert prices.cost_of(named(kind, "stranger-1"), MOSTLY_CACHED).micros is None


def test_cached_input_counts_a_tenth_with_no_price_and_budgets_mark_the_estimate(model, ask, project, client, owner):
    model.respond = in_turn(Reply(usage=(1_000_000, 10_000, 900_000)))
    ask()
    assert budgets.today(project).used == ledger.spent().charge == 200_000
    client.force_login(owner)
    assert all("~$0.20" in client.get(page).text for page in ("/settings/budgets/", "/spend/"))


def test_cached_input_counts_a_tenth_where_a_person_gave_no_price_for_it(model, owner):
    editing.describe(owner, typed := Model.objects.get(), input_price="2", output_price="10")
    assert prices.cost_of(typed, MOSTLY_CACHED) == prices.Cost(20_000 + 18_000 + 10_000, estimated=True)
