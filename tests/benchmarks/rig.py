"""A real `brabo up` on a new data folder, with the timed model."""

import tempfile
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import psycopg

from brabo.home import Home
from tests.benchmarks.stopwatch import TimedModel, task_named
from tests.support import repos, shop
from tests.support.instance import Instance
from tests.support.model import call
from tests.support.polling import wait_for

PATIENCE = 900
PARTS = {"the worker": "brabo.processes.worker", "PostgreSQL": "postgres"}
STOP = call("report_blocked", reason="The benchmark is over.")


class Rig:
    def __init__(self, brabo, model, folder):
        self.brabo, self.model, self.folder = brabo, model, folder

    def project(self, name, files=shop.FILES, **settings):
        repository = repos.bare(self.folder / f"{name}.git", files)
        fields = {"name": name, "repository": str(repository), "test_command": "true", "max_steps": 10_000}
        return self.post("projects/", **fields | settings)["id"]

    def task(self, project, name, script):
        self.model.scripts[name] = script
        return self.post(f"projects/{project}/tasks/", title=task_named(name))

    def post(self, path, **body):
        return self.brabo.api.post(path, json=body).raise_for_status().json()

    def results(self, path, **query):
        return self.brabo.api.get(path, params=query).raise_for_status().json()["results"]

    def await_end(self, task, name, turns=1):
        """Brabo is asked nothing before the last turn, since that would slow it. Every script ends with `STOP`."""
        self.await_turns(name, turns)
        wait_for(f"{name} to end", lambda: self.brabo.api.get(f"tasks/{task['id']}/").json()["status"] == "blocked")

    def is_idle(self):
        return not self.sql("SELECT count(*) FROM core_job WHERE lease_until IS NOT NULL")

    def await_turns(self, name, count):
        wait_for(f"request {count} of {name}", lambda: len(self.model.turns[name]) >= count, PATIENCE)

    def sql(self, statement, *values):
        """The first value that it gives, if any."""
        sockets = str(Home(self.brabo.home.resolve()).sockets)
        with psycopg.connect(host=sockets, port=5432, user="brabo", dbname="postgres") as database:
            done = database.execute(statement, values)
            return done.fetchone()[0] if done.description else None

    @contextmanager
    def signed_in(self):
        with httpx2.Client(base_url=self.brabo.url, timeout=60, trust_env=False, follow_redirects=True) as client:
            client.get(self.brabo.new_link()).raise_for_status()
            yield client


def megabytes(brabo):
    """Summed PSS, which counts shared pages once."""
    total = 0
    for process in brabo.processes():
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


def cpu_seconds(brabo):
    """So far, by part. A process counts with its children that have ended, such as a sandbox's commands."""
    parts = Counter()
    for process in brabo.processes():
        with suppress(psutil.NoSuchProcess):
            command = " ".join(process.cmdline())
            part = next((part for part, word in PARTS.items() if word in command), "sandboxes and the rest")
            parts[part] += sum(process.cpu_times()[:4])
    return parts


@contextmanager
def running():
    with (
        tempfile.TemporaryDirectory() as folder,
        TimedModel() as model,
        Instance(Path(folder) / "home", **model.environment) as brabo,
    ):
        Path(folder).chmod(0o755)
        yield Rig(brabo.start(), model, Path(folder))
