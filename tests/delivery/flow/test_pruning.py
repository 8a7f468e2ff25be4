"""Finished work gives back its checkout and its bundles, and unfinished work never does."""

import shutil
from datetime import timedelta

from django.db.models import F

from apps.core.models import Job
from apps.delivery.commands import tasks
from apps.delivery.flow import pruning
from apps.delivery.models import Task
from apps.repos import checkout_folders
from apps.repos.mirror import Mirror
from apps.repos.models import Bundle, LfsObject
from tests.support import repos, shop
from tests.support.model import call, together
from tests.support.parts import pointer
from tests.support.waiting import drain

BLOCK = call("report_blocked", reason="That is all.")


def pass_days(days):
    ago = timedelta(days=days)
    for rows, column in ((Bundle, "created_at"), (LfsObject, "created_at"), (Task, "created_at"), (Job, "ended_at")):
        rows.objects.update(**{column: F(column) - ago})
    drain()


def stored():
    return set(Bundle.objects.values_list("commit", flat=True))


def test_finished_work_is_pruned_and_unfinished_work_outlasts_its_mirror_and_checkout(start, store, scripts):
    earlier = start([together(shop.write("a", "a"), BLOCK)], title="Cancelled before", test_command="")
    earlier.do(tasks.cancel)
    of_earlier, lfs = stored(), Mirror.of(earlier.task.project_id).lfs
    lfs.keep({pointer(b"earlier"): b"earlier"})
    draft = together(shop.write("draft.txt", "half done"), BLOCK)
    stuck = start([draft, shop.terminal("cat draft.txt"), BLOCK], title="Stuck")
    of_stuck = stored() - of_earlier
    lfs.keep({pointer(b"stuck"): b"stuck"})
    merged = start([together(shop.write("b", "b"), shop.DONE)], title="Merged since")
    merged.deliver()
    everything = stored()
    assert [folder.name for folder in checkout_folders.root().iterdir()] == [str(stuck.task.checkout_id)]

    pass_days(pruning.KEPT.days - 1)
    assert stored() == everything
    pass_days(2)
    assert of_earlier and of_stuck <= stored() and not stored() & {*of_earlier, merged.round.commit}
    assert not Bundle.objects.filter(checkout=merged.task.checkout_id).exists()
    assert LfsObject.objects.get().oid == pointer(b"stuck").oid

    shutil.rmtree(Mirror.of(stuck.task.project_id).path)
    shutil.rmtree(checkout_folders.root())
    stuck.do(tasks.retry)
    assert "half done" in scripts.seen("dev", "Stuck")[-1].results[-1]

    stuck.do(tasks.cancel)
    pass_days(pruning.KEPT.days + 1)
    assert not stored() and not LfsObject.objects.exists() and not list(checkout_folders.root().iterdir())
    assert repos.git(store, "show", "main:b") == "b"


def test_an_old_bundle_stays_while_a_newer_one_lies_on_it_or_it_is_made_again(mirror):
    tip = mirror.tip("main")
    base, unused = (mirror.commit(mirror.tree(tip), [tip], author="dev", message=text) for text in ("Base", "Unused"))
    mirror.keep(mirror.tree(tip), [tip])
    before = stored()
    Bundle.objects.update(created_at=F("created_at") - 2 * pruning.KEPT)
    mirror.keep(mirror.tree(tip), [tip])
    newer = mirror.commit(mirror.tree(tip), [base], author="dev", message="Newer")
    drain()
    assert stored() == before - {unused} | {newer}
