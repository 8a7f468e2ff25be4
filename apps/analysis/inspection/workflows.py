"""Whether a push to a branch with no pull request starts a workflow of GitHub or Gitea Actions. In doubt, it does."""

import re
from typing import Any

import yaml

_FILE = re.compile(r"\.(?:github|gitea|forgejo)/workflows/.+\.ya?ml", re.IGNORECASE | re.DOTALL)
_ONLY_CALLED = re.compile(r"^\.(?:github|gitea|forgejo)/(?:workflows|actions)/|(?:^|/)action\.ya?ml$")
# `create`, `status` and the events of checks are absent, since a push or Brabo's own statuses cause them.
_NOT_FROM_A_PUSH = {
    *("pull_request", "pull_request_target", "pull_request_review", "pull_request_review_comment", "merge_group"),
    *("workflow_call", "workflow_dispatch", "workflow_run", "repository_dispatch", "schedule", "release", "delete"),
    *("issues", "issue_comment", "discussion", "discussion_comment", "label", "milestone", "gollum", "page_build"),
    *("fork", "watch", "public", "registry_package", "branch_protection_rule"),
}
_FILTERS = {"branches", "branches-ignore", "tags", "tags-ignore", "paths", "paths-ignore"}
MOST_STARS = 4
"""In one pattern. Matching more could take very long."""


def is_workflow(path: str) -> bool:
    return bool(_FILE.fullmatch(path))


def is_only_called(path: str) -> bool:
    """Whether this file of CI runs only when a workflow uses it, as an action or a script does."""
    return bool(_ONLY_CALLED.search(path)) and not is_workflow(path)


def triggers(text: str) -> dict[str, Any] | None:
    """Each event with its filters, or None if they cannot be read."""
    try:
        # This loader builds only texts, lists and mappings, so the key `on` stays a text.
        workflow = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    events = workflow.get("on") if isinstance(workflow, dict) else None
    if isinstance(events, dict):
        return events
    return dict.fromkeys(listed, "") if (listed := _texts(events)) else None


def starts_on_push(events: dict[str, Any] | None, branch: str) -> bool:
    """Filters on paths are taken to match, since a host does not always apply them to a new branch."""
    if events is None or events.keys() - _NOT_FROM_A_PUSH - {"push"}:
        return True
    if "push" not in events:
        return False
    filters = events["push"]
    if not isinstance(filters, dict) or filters.keys() - _FILTERS or not all(map(_texts, filters.values())):
        return True
    if "branches" in filters:
        return _is_listed(_texts(filters["branches"]), branch, in_doubt=True)
    if "branches-ignore" in filters:
        return not _is_listed(_texts(filters["branches-ignore"]), branch, in_doubt=False)
    return not filters.keys() & {"tags", "tags-ignore"}


def _texts(value: object) -> list[str]:
    listed: list[Any] = value if isinstance(value, list) else [value]
    return listed if all(isinstance(one, str) and one for one in listed) else []


def _is_listed(patterns: list[str], branch: str, *, in_doubt: bool) -> bool:
    """The last pattern that matches decides, and one with `!` first takes the branch off the list."""
    is_listed = in_doubt and patterns[0].startswith("!")
    for pattern in patterns:
        adds = not pattern.startswith("!")
        matches = _matches(pattern.removeprefix("!"), branch)
        if matches or (matches is None and adds == in_doubt):
            is_listed = adds
    return is_listed


def _matches(pattern: str, branch: str) -> bool | None:
    """None where it takes more than `*` and `**` to tell."""
    if re.search(r"[?+\[\\]|\*\*/", pattern) or pattern.count("*") > MOST_STARS:
        start = re.split(r".?[?+]|[*\[\\]", pattern)[0]
        return None if branch.startswith(start) else False
    wildcards = {"**": ".*", "*": "[^/]*"}
    parts = (wildcards.get(part) or re.escape(part) for part in re.split(r"(\*\*?)", pattern))
    return bool(re.fullmatch("".join(parts), branch))
