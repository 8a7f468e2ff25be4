"""The files that a plan may add to a repository, and how to tell that it has them already."""

import re
from collections.abc import Collection
from pathlib import Path

from apps.agents.templating import render
from apps.delivery.state.gitflow import DEV, QA

FOLDER = [Path(__file__).with_name("files")]
POLICY = "docs/branch-policy.md"
TEMPLATES = {
    "github": ".github/pull_request_template.md",
    "gitlab": ".gitlab/merge_request_templates/Default.md",
    "gitea": ".gitea/pull_request_template.md",
}
_READ_BY_HOST = {
    "github": r"(\.github/|docs/)?pull_request_template(\.\w+|/.+)?",
    "gitlab": r"\.gitlab/merge_request_templates/.+",
    "gitea": r"(\.gitea/|\.forgejo/|\.github/)?pull_request_template\.\w+",
}


def template() -> str:
    return render(FOLDER, "pull_request.md") + "\n"


def policy(stable: str) -> str:
    return render(FOLDER, "branch_policy.md", dev=DEV, qa=QA, stable=stable) + "\n"


def existing_template(host: str, paths: Collection[str]) -> str:
    """The path of the team's own template, or blank. Hosts look in several places, so a second could hide it."""
    pattern = _READ_BY_HOST.get(host)
    return next((path for path in paths if pattern and re.fullmatch(pattern, path, re.IGNORECASE)), "")


def is_taken(path: str, paths: Collection[str]) -> bool:
    """Whether the path is in use, in any case, even by a folder of that name or a file where its folder would be."""
    wanted = f"{path.lower()}/"
    return any(wanted.startswith(other) or other.startswith(wanted) for other in (f"{one.lower()}/" for one in paths))
