"""A real `brabo up` on a data folder of its own.

with Instance(tmp_path / "home", BRABO_MODEL="openai:scripted", BRABO_MODEL_URL=model.url) as brabo:
    brabo.start()
    brabo.api.get("projects/")
    page.goto(brabo.link)
"""

import os
import re
import ssl
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import httpx2
import psutil

from tests.support.polling import wait_for

BRABO = Path(sys.executable).with_name("brabo")
NOT_INHERITED = ("BRABO_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "OPENAI_", "ANTHROPIC_")
PLAIN_HTTP = {"timeout": 60, "trust_env": False, "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}
"""Otherwise each client reads every root certificate, which takes longer than its request."""


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Instance:
    def __init__(self, home, **variables):
        self.home, self.process, self._seen = Path(home), None, set()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
        self.environment = {**inherited, "BRABO_HOME": str(home), **variables}
        self._output = self.home.with_name(f"{self.home.name}.out")

    def __enter__(self):
        return self

    def __exit__(self, kind, error, trace):
        self.stop()
        if error:
            for log in sorted(self.home.glob("logs/*.log")):
                print(f"--- {log.name}", *log.read_text().splitlines()[-30:], sep="\n")

    @property
    def output(self):
        return self._output.read_text()

    def spawn(self, *arguments, **options):
        """Starts a `brabo` command on this data folder."""
        command = [BRABO, *map(str, arguments)]
        usual = {"env": self.environment, "cwd": self.home.parent, "stdin": subprocess.DEVNULL, "text": True}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, start_new_session=True, **usual | pipes | options)

    def run(self, *arguments, **options):
        process = self.spawn(*arguments, **options)
        try:
            stdout, stderr = process.communicate(timeout=300)
        finally:
            process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def start(self, port=0):
        """Returns when it is ready, with `url`, `port` and the one-time sign-in `link` set."""
        with self._output.open("w") as output:
            self.process = self.spawn("up", "--port", port, stdout=output, stderr=output)

        def printed_link():
            assert self.process.poll() is None, f"brabo up exited: {self.output}"
            return re.search(r"(http://[\d.]+:(\d+))/sign-in/\S+/", self.output)

        found = wait_for("the sign-in link", printed_link, 300)
        self.link, self.url, self.port = found[0], found[1], int(found[2])
        self.__dict__.pop("api", None)
        return self

    def new_link(self):
        return self.run("sign-in").stdout.strip()

    @cached_property
    def token(self):
        return self.run("token").stdout.strip()

    @cached_property
    def api(self):
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx2.Client(base_url=f"{self.url}/api/v1/", headers=headers, **PLAIN_HTTP)

    def get(self, path):
        return httpx2.get(self.url + path, **PLAIN_HTTP)

    def processes(self):
        """The supervisor and all that it was ever seen to have started, if still alive."""
        if self.process and self.process.poll() is None:
            supervisor = psutil.Process(self.process.pid)
            self._seen |= {supervisor, *supervisor.children(recursive=True)}
        return [process for process in self._seen if is_alive(process)]

    def cut_power(self):
        """Everything is frozen first, so that nothing gets to tidy up."""
        everything = self.processes()
        for end in (psutil.Process.suspend, psutil.Process.kill):
            for process in everything:
                with suppress(psutil.NoSuchProcess):
                    end(process)
        self.process.wait()
        wait_for("every process to end", lambda: not self.processes())

    def stop(self):
        if self.processes():
            self.process.terminate()
            self.process.wait(60)
            wait_for("every process to end", lambda: not self.processes())
