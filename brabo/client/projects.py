"""The project that belongs to a repository named on the command line."""

import os
import re

import click
from filelock import FileLock

from apps.core.paths import pasted_path
from apps.core.text import typed
from brabo.client.api import Api, Json
from brabo.client.terminal import tell

_REMOTE = re.compile(r"[^/]+:|[\w-]+(\.[\w-]+)+/[^/\s]+/\S")
"""A colon before the first slash, as git tells an address from a path, or `host.tld/owner/name`."""

option = click.option(
    "--repo", required=True, metavar="PATH_OR_URL", help="The same repository is always the same project."
)


def locate(repository: str) -> str:
    """Gives an address as it is, and a path as an absolute one, since the instance has its own working directory."""
    repository = typed(repository, "repository", limit=4096, required=True)
    text = repository if os.path.lexists(repository) else pasted_path(repository.strip())
    path = os.path.expanduser(text)  # noqa: PTH111
    return text if _REMOTE.match(text) and not os.path.lexists(path) else os.path.realpath(path)


def adopt(api: Api, repository: str, settings: Json) -> int:
    """The repository's oldest project with these settings, or else a new one."""
    with FileLock(api.home.path / "projects.lock"):
        if not (existing := api.listed("projects/", repository=repository)):
            added = api.send("POST", "projects/", {"repository": repository, **settings})
            tell(f"Added the project {added['name']}")
            return int(added["id"])
    project = existing[0]
    if changes := {name: value for name, value in settings.items() if project.get(name) != value}:
        api.send("PATCH", f"projects/{project['id']}/", changes)
        for name, value in changes.items():
            tell(f"The project's {name.replace('_', ' ')} is now: {value}")
    return int(project["id"])
