"""`make compatibility` runs this. It stores this release's interface, and a backup with work in every waiting state."""

import os
import shutil
import socket
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest

from apps.actions.models import Action
from apps.core import conda
from apps.delivery.commands import takeover, tasks
from apps.llm.models import Provider
from apps.llm.providers import connections
from apps.onboarding import adoption
from apps.planning import briefs
from apps.sandbox import folders
from brabo import ROOT
from brabo.backup import archive, save
from brabo.home import Home
from tests.compatibility import interface
from tests.compatibility.team import KEY, STORED, Team
from tests.fixtures.delivery import Work
from tests.support import repos
from tests.support.waiting import drain

HOME = Path("/tmp/brabo-stored")
"""The stored rows name it, so it is the same on every machine."""
SECRET_KEY = "the-stored-installations-key-which-protects-nothing"


def test_store_the_interface():
    interface.SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(interface.current())))


@pytest.fixture
def home(db, settings, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", Home.current().database_url)
    monkeypatch.setenv("BRABO_SECRET_KEY", SECRET_KEY)
    settings.BRABO_HOME, settings.BRABO_MACHINE, settings.SECRET_KEY = HOME, "stored", SECRET_KEY
    HOME.mkdir()
    yield Home(HOME)
    folders.remove(HOME)


def test_store_an_installation(home, owner, workspace, scripted, internet, tmp_path):
    scripted.key, scripted.respond = KEY, Team()
    connections.connect(workspace.pk, connections.read("openai", scripted.url, KEY), "scripted")

    def project(name, **settings):
        repository = repos.bare(HOME / archive.TOURS / f"{name}.git", {"README.md": f"# {name}\n"})
        shutil.rmtree(repository / "hooks")
        return adoption.adopt(owner, str(repository), **settings)

    def start(project, name, **options):
        work = Work(owner, tasks.create(owner, project, f"stored-{name}", **options))
        drain()
        return work

    usual, supervised = project("usual", test_command="true"), project("supervised", autonomy="supervised")
    assert start(usual, "question").card("question") and start(usual, "network").card("network_access")
    assert start(usual, "blocked").failure and start(usual, "publish").card("pr_open")
    merge = start(usual, "merge")
    merge.approve("pr_open")
    assert merge.card("git_merge") and start(usual, "after", after=[merge.pk]).task.status == "todo"
    taken = start(usual, "taken")
    taken.do(takeover.take_over)
    assert taken.task.handed_commit and start(supervised, "write").card("write_file")
    for name in ("terminal", "reviewer"):
        (work := start(supervised, name)).approve("write_file")
        assert work.card("terminal")
    brief = briefs.submit(owner, usual, "Let customers track their parcels.")
    drain()
    assert Action.objects.pending().get(session=brief.session).kind == "question"
    start(project("costly"), "budget")
    assert Action.objects.pending().filter(kind="spend")
    scripted.respond.is_down = True
    assert str(Provider.objects.get()) in start(usual, "outage").waiting_for

    save.save(home, draft := tmp_path / "draft.zip", pytest.fail)
    assert_names_no_machine(draft)
    STORED.mkdir(exist_ok=True)
    with zipfile.ZipFile(draft) as plain, zipfile.ZipFile(STORED / f"{metadata.version('brabo')}.zip", "w") as small:
        for member in plain.infolist():
            small.writestr(member, plain.read(member), zipfile.ZIP_DEFLATED)


def assert_names_no_machine(file):
    with zipfile.ZipFile(file) as zipped:
        text = b"".join(map(zipped.read, zipped.namelist()))
        command = [conda.ensure(conda.POSTGRESQL) / "bin/pg_restore", "--file=-"]
        text += subprocess.run(command, input=zipped.read(archive.DUMP), capture_output=True, check=True).stdout
    names = [ROOT, f"{Path.home()}/", sys.base_prefix, os.environ["BRABO_HOME"], file.parent.parent]
    host = socket.gethostname()
    assert not [name for name in [*names, *([host] if len(host) > 7 else [])] if os.fsencode(name) in text]
