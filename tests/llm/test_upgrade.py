import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.crypto import salted_hmac

from apps.delivery.models import DeliverySettings
from apps.llm.models import Assignment, Model
from apps.llm.providers import starting_model
from apps.llm.spending import budgets
from tests.support.installations import another_installation

URL = "http://models.invalid/v1"


@pytest.mark.slow
def test_what_people_stored_outlasts_the_new_defaults(db, tmp_path, monkeypatch):
    with another_installation(tmp_path / "home"):
        state = MigrationExecutor(connection).migrate([("llm", "0001_initial"), ("delivery", "0001_initial")])

        def store(label, **values):
            return state.apps.get_model(label).objects.create(**values)

        workspace, untouched = (store("accounts.Workspace", name=name) for name in "AB")
        store("delivery.DeliverySettings", project=store("projects.Project", workspace=workspace, name="shop"))
        store("llm.Budget", workspace=workspace)
        provider = store("llm.Provider", workspace=workspace, name="openai", kind="openai", url=URL)
        typed = store("llm.Model", provider=provider, name="typed", edited=True, context_tokens=9000, sees_images=False)
        store("llm.Model", provider=provider, name="listed", context_tokens=8000)
        store("llm.Assignment", workspace=workspace, target="workspace", model=typed)
        digest = salted_hmac("brabo.starting-model", f"openai\n{URL}\n\nlisted", algorithm="sha256").hexdigest()
        store("llm.Seed", workspace=workspace, digest=digest, provider=provider)

        executor = MigrationExecutor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes())
        monkeypatch.setenv("BRABO_MODEL", "openai:listed")
        monkeypatch.setenv("BRABO_MODEL_URL", URL)
        starting_model.seed_from_environment(workspace.pk)

        assert list(budgets.limits(workspace.pk, None).values()) == [3_000_000, None, 25_000_000, 250_000_000]
        assert list(budgets.limits(untouched.pk, None).values()) == [10_000_000, None, 100_000_000, 250_000_000]
        assert DeliverySettings.objects.get().max_steps == 60
        edited = dict(Model.objects.values_list("name", "edited"))
        assert edited == {"typed": ["context_tokens", "sees_images"], "listed": []}
        assert Assignment.objects.get().model.name == "typed"
