import shutil

from django.conf import settings

from apps.actions.models import Action
from apps.autofix import triggers
from apps.autofix.models import AutofixRun, Schedule
from apps.delivery.models import Suite, Task
from tests.autofix.conftest import CHECK, DONE, INDEX_IT, Manual
from tests.support import repos
from tests.support.states import stored


def rewrite(manual, message="Start again"):
    manual.git("commit", "--amend", "-qm", message)


def scheduled(manual):
    triggers.configure(manual.owner, manual.project, check=CHECK, cron="0 3 * * *")
    triggers.tick(Schedule.of(manual.project.pk).next_at)
    return manual.finish(AutofixRun.objects.last())


@stored
def rewritten(owner, green, scripts):
    """The commit that a clean run saw, and the report of the run that came after its history was rewritten."""
    manual = Manual(owner, green, scripts)
    seen = manual.run().commit_before
    rewrite(manual)
    return seen, manual.run()


def test_a_rewritten_history_halts_every_run_until_a_person_accepts_it(manual, rewritten):
    seen, report = rewritten
    assert (report.outcome, report.agent_ran, report.last_seen) == ("halted", False, seen)
    assert Suite.objects.count() == 1 and manual.inbox == ["accept_history"]
    assert Action.objects.get().proposal.removed == [f"{seen[:8]} Start the project"]

    manual.commit({"README": "More\n"})
    assert (manual.run().decision, manual.inbox) == (report.decision, ["accept_history"])
    manual.decide(True)
    assert manual.run().outcome == "clean"


def test_a_refused_history_is_asked_about_again_only_by_a_person_and_a_restored_one_needs_no_decision(
    manual, rewritten
):
    seen, _ = rewritten
    manual.decide(False)
    assert (scheduled(manual).outcome, manual.inbox) == ("halted", [])
    assert (manual.run().outcome, manual.inbox) == ("halted", ["accept_history"])
    manual.git("reset", "-q", "--hard", seen)
    assert (manual.run().outcome, manual.inbox) == ("clean", [])


def test_a_second_rewrite_replaces_the_card_even_when_the_mirror_was_lost(manual, rewritten):
    _, first = rewritten
    rewrite(manual, "And again")
    shutil.rmtree(settings.BRABO_HOME / "mirrors")
    second = manual.run()
    assert (second.outcome, manual.inbox) == ("halted", ["accept_history"]) and second.decision != first.decision


def test_a_rewrite_during_the_repair_halts_it_and_wakes_no_agent(red):
    report = red.repair(INDEX_IT, lambda seen: rewrite(red) or DONE)
    assert (report.outcome, len(red.requests), red.inbox) == ("halted", 2, ["accept_history"])
    assert red.git("branch", "--format=%(refname:short)") == "main"


def test_a_push_that_is_no_fast_forward_halts_with_nothing_forced_or_merged(red):
    theirs = []

    def push_first(seen):
        theirs.append(repos.commit(red.path, {"NOTES": "Mine\n"}, branch=Task.objects.get().change.branch))
        return DONE

    report = red.repair(INDEX_IT, push_first)
    assert (report.outcome, report.branch, red.inbox) == ("halted", None, ["blocked task"])
    assert (red.run().outcome, len(red.requests)) == ("halted", 2)
    assert [red.git("rev-parse", Task.objects.get().change.branch)] == theirs
    assert red.git("rev-parse", "main") == report.commit_before
