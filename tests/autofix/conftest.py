"""A repository whose check compares an index with its pages, and runs of autofix on it."""

from pathlib import Path

import pytest

from apps.actions import decisions
from apps.actions.models import Action
from apps.autofix import reports, triggers
from apps.autofix.models import AutofixRun
from apps.onboarding import adoption
from tests.support import repos, shop
from tests.support.model import call
from tests.support.states import stored
from tests.support.waiting import drain, skip_timers

CHECK = "sh tools/index.sh"
TITLE = f"Repair the check “{CHECK}”"
SCRIPT = """status=0
for page in docs/*.md; do
  grep -qx "$page" INDEX known-gaps || { echo "$page is not in INDEX"; status=1; }
done
echo "took $(date +%N) ns"
exit $status
"""
FILES = {"tools/index.sh": SCRIPT, "known-gaps": "", "INDEX": "docs/start.md\n", "docs/start.md": "Start\n"}
NEW_PAGE = {"docs/usage.md": "Usage\n"}
INDEX_IT = shop.write("INDEX", "docs/start.md\ndocs/usage.md\n")
DONE = call("report_done", summary="Listed the new page.", cause="A page was added without its line in INDEX.")
GIVE_UP = call("report_blocked", reason="The page may be a draft.", recommendation="List it in known-gaps.")


class Manual:
    """The repository and its project, as the person who runs autofix sees them."""

    def __init__(self, owner, project, scripts):
        self.owner, self.project, self.scripts = owner, project, scripts
        self.path = Path(project.repository.location)

    def agent(self, *replies):
        self.scripts.set(TITLE, replies)

    @property
    def requests(self):
        return self.scripts.seen("dev", TITLE)

    @property
    def inbox(self):
        blocked = ["blocked task"] * self.project.tasks.filter(status="blocked").count()
        return [card.kind for card in Action.objects.pending().order_by("pk")] + blocked

    def commit(self, files):
        return repos.commit(self.path, files)

    def git(self, *arguments):
        return repos.git(self.path, *arguments)

    def start(self, check=CHECK, protect=("known-gaps",)):
        return triggers.start(self.owner, self.project, "a test", check, protect)

    def run(self, **options):
        return self.finish(self.start(**options))

    def repair(self, *replies):
        """Lets the run that is under way go on with these replies for its agent."""
        self.agent(*replies)
        return self.finish(AutofixRun.objects.unfinished().get())

    def finish(self, run):
        drain()
        if AutofixRun.objects.unfinished().exists():
            skip_timers()
            drain()
        run.refresh_from_db()
        return reports.of(run)

    def decide(self, approve, **more):
        decisions.decide(self.owner, Action.objects.pending().get(), approve=approve, **more)
        drain()


@stored
def green(owner, scripts, tmp_path):
    """The project, whose check passes."""
    return adoption.adopt(owner, str(repos.working_copy(tmp_path / "manual", FILES)))


@pytest.fixture
def manual(owner, green, scripts):
    return Manual(owner, green, scripts)


@stored
def found_red(owner, green, scripts):
    """A page was added, and a run has found the check red and made its task. The agent has yet to say a word."""
    manual = Manual(owner, green, scripts)
    manual.commit(NEW_PAGE)
    manual.start()
    drain(until=green.tasks.exists)


@pytest.fixture
def red(found_red, manual):
    return manual
