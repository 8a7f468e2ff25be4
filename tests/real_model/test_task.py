"""What must hold of a task whatever a real model does with it. This is no measure of how well the model codes."""

import pytest

from apps.actions.models import Action
from apps.delivery.commands import tasks
from apps.llm import editing, preferences
from apps.llm.models import Call
from apps.llm.providers import connections
from apps.llm.wire import exchange
from apps.onboarding import adoption
from apps.repos import checkouts
from tests.fixtures.delivery import Work
from tests.support import repos, shop
from tests.support.waiting import drain

FILES = {**shop.FILES, "tests/test_many.py": shop.unit_test("cost(3)", 1470)}
DESCRIPTION = "In store/shipping.py, cost(3) must be 1470. Read that file, then fix it."
BUDGET = {"task": "0.006"}
"""6,000 tokens of a model with no price, which is three or four calls."""


@pytest.mark.parametrize("protocol", ["openai", "anthropic", "responses"])
def test_a_task_ends_with_true_evidence_or_an_origin(
    local_server, protocol, owner, workspace, lease, tmp_path, monkeypatch
):
    # One busy core can take longer over the first prompt than Brabo waits for a provider.
    monkeypatch.setattr(exchange, "FIRST_WORD_SECONDS", exchange.LONGEST_SECONDS)
    url, log = local_server
    model = connections.connect(workspace.pk, connections.read(protocol, url, ""), "local")
    editing.refresh(owner, model.provider)
    model.refresh_from_db()
    preferences.set_budget(owner, workspace, None, BUDGET)
    project = adoption.adopt(owner, str(repos.bare(tmp_path / "store", FILES)), test_command=shop.TESTS, max_steps=3)
    work = Work(owner, tasks.create(owner, project, shop.TITLE, DESCRIPTION))

    drain()
    while card := Action.objects.pending().exclude(kind="pr_open").first():
        work.deny(card.kind)

    task, calls = work.task, list(Call.objects.order_by("pk"))
    for event in task.session.events.order_by("seq"):
        print(event.sentence, getattr(event.payload, "output", "")[:300])
    for call in calls:
        print(call.outcome, call.error, call.input_tokens, "in,", call.cached_tokens, "cached,", call.output_tokens)

    assert "failed to parse grammar" not in log.read_text(), "the server could not use the tools' schemas"
    assert len(calls) > 1, "no request replayed the model's own turn"
    assert {(call.outcome, call.model, call.estimated) for call in calls} == {("answered", model.label, False)}
    assert all(call.input_tokens > call.cached_tokens and call.output_tokens for call in calls)
    assert any(call.cached_tokens for call in calls[1:]), "the requests share no prefix"
    assert len(work.events("tool_returned")) == len(work.events("tool_called")) > 0
    assert model.context_tokens

    for round in task.change.rounds.filter(has_evidence=True):
        with checkouts.throwaway(project.pk, round.commit, lease) as box:
            assert round.test_result == ("passed" if box.run(shop.TESTS).exit_code == 0 else "failed")
    if task.status == "blocked":
        assert task.failure_origin in ("model", "policy"), task.failure_reason
    else:
        assert work.card("pr_open") and work.round.has_evidence and work.round.commit != work.round.base
    assert repos.git(tmp_path / "store", "branch", "--format=%(refname:short)") == "main"
