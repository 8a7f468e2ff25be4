"""A restored state is the one that was played, whatever an earlier test did with it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.delivery.models import Suite
from tests.support import repos, shop
from tests.support.states import stored
from tests.support.waiting import drain

PLAYED = []
twice = pytest.mark.parametrize("turn", [1, 2])


@pytest.fixture
def word():
    return "usual"


@stored
def noted(project, tmp_path, word):
    PLAYED.append(word)
    project.name = word
    project.save()
    (tmp_path / "note").write_text(word)
    return project, [timezone.now() - project.created_at]


@twice
@pytest.mark.parametrize("word", ["one", "it's 100%\\"])
def test_a_state_is_played_once_for_what_it_rests_on_and_no_test_spoils_it(noted, tmp_path, word, turn):
    project, ages = noted
    project.refresh_from_db()
    assert project.name == (tmp_path / "note").read_text() == word and PLAYED.count(word) == 1
    assert timedelta(0) < ages.pop() <= timezone.now() - project.created_at
    project.name = "spoilt"
    project.save()
    (tmp_path / "note").unlink()


@twice
def test_a_restored_task_goes_on_with_the_test_s_own_replies(api, handed_in, scripts, turn):
    assert len(scripts.seen("dev")) == len(shop.HONEST) and not scripts.seen("qa")
    scripts.set(qa=[shop.call("emit_qa_verdict", verdict="approved", summary=f"Turn {turn}.")])
    drain()
    assert handed_in.card("pr_open") and handed_in.round.verdicts.exclude(run=None).get().summary == f"Turn {turn}."
    assert api.get(f"/api/v1/tasks/{handed_in.pk}/").status_code == 200


@twice
def test_states_build_on_each_other(merged, store, turn):
    assert merged.task.status == "merged" and "* parcels" in repos.git(store, "show", "main:store/shipping.py")


def test_a_task_uses_the_stored_run_on_its_base(base_tested, start):
    assert Suite.objects.get().passed
    assert start(shop.QUICK).card("pr_open") and Suite.objects.count() == 2
