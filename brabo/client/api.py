"""The HTTP API as the first owner, with one token that all commands share."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
from filelock import FileLock

from apps.core.failures import InfraFailure
from apps.core.refusals import Conflict, Refusal
from brabo import owner
from brabo.client import instance
from brabo.doctor_checks import NO_MODEL
from brabo.home import Home
from brabo.supervisor import presence

Json = dict[str, Any]
OUTAGE_SECONDS = 90


class Api:
    def __init__(self, home: Home, found: presence.Presence) -> None:
        self.home, self.url, self.temporary = home, found.url, found.temporary
        # Adding a project clones it, which takes as long as it takes.
        self._http = httpx2.Client(base_url=f"{self.url}/api/v1/", trust_env=False, timeout=None)
        self._authorise()

    def _authorise(self) -> None:
        file = self.home.path / "command-token"
        with FileLock(self.home.path / "command-token.lock"):
            file.touch(mode=0o600)
            if not (token := file.read_text()) or not self._is_accepted(token):
                file.write_text(token := owner.api_token("brabo's own commands"))
        self._http.headers["Authorization"] = f"Bearer {token}"

    def _is_accepted(self, token: str) -> bool:
        return self._get_with_retries("status/", headers={"Authorization": f"Bearer {token}"}).status_code != 401

    def where(self, path: str) -> str:
        """Tells the person how to reach a page. A temporary instance stops with this command."""
        return "after `brabo up`, in your browser" if self.temporary else f"at {self.url}{path}"

    def require_model_and_sandbox(self) -> None:
        status = self.get("status/")
        if problem := (status["sandbox"] if status["model"] else NO_MODEL):
            raise InfraFailure(problem)

    def get(self, path: str, **query: str | int) -> Json:
        return self._read(self._get_with_retries(path, params=query or None))

    def listed(self, path: str, **query: str | int) -> list[Json]:
        page = self.get(path, **query)
        results: list[Json] = page["results"]
        while page["next"]:
            page = self.get(page["next"])
            results += page["results"]
        return results

    def send(self, method: str, path: str, body: Json) -> Json:
        return self._once(method, path, json=body)

    def upload(self, files: Iterable[tuple[str, bytes]]) -> list[int]:
        return [self._once("POST", "attachments/", files={"file": file})["id"] for file in files]

    def _once(self, method: str, path: str, **content: Any) -> Json:
        try:
            return self._read(self._http.request(method, path, **content))
        except httpx2.TransportError as error:
            raise self._gone() from error

    def _get_with_retries(self, path: str, **options: Any) -> httpx2.Response:
        """Repeats a GET, which is safe, so that it outlasts a restart of the web server or the database."""
        deadline = time.monotonic() + OUTAGE_SECONDS
        while True:
            try:
                reply = self._http.get(path, **options)
                if not reply.is_server_error or time.monotonic() > deadline:
                    return reply
            except httpx2.TransportError as error:
                if time.monotonic() > deadline or not presence.is_claimed(self.home):
                    raise self._gone() from error
            time.sleep(1)

    def _gone(self) -> InfraFailure:
        return InfraFailure(f"Brabo at {self.url} has stopped. `brabo up` starts it, and unfinished work resumes.")

    def _read(self, reply: httpx2.Response) -> Json:
        body: Json = reply.json()
        if reply.is_success:
            return body
        kind = InfraFailure if reply.is_server_error else Conflict if reply.status_code == 409 else Refusal
        raise kind(" ".join(_complaint(field, said) for field, said in body.items()))


@contextmanager
def connected() -> Iterator[Api]:
    """Gives the API of the running instance, or of one that is started for the duration."""
    home = Home.current()
    with instance.running(home) as found:
        yield Api(home, found)


def _complaint(field: str, said: str | list[str]) -> str:
    text = " ".join(said) if isinstance(said, list) else said
    return text if field == "detail" else f"{field.replace('_', ' ')}: {text}"
