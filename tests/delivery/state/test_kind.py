import pytest

from apps.delivery.models import Batch, Change, Task


@pytest.mark.parametrize(
    ("fields", "kind", "has_agent", "has_own_test_command"),
    [
        ({}, "agent", True, False),
        ({"title": "Promote dev to qa"}, "agent", True, False),
        ({"role": "foundation", "sets_test_command": True}, "foundation", True, True),
        ({"role": "autofix", "must_pass": True}, "repair", True, True),
        ({"must_pass": True}, "repair", True, True),
        ({"carries": Batch()}, "batch", True, False),
        ({"role": "", "title": "Promote the sale to members"}, "branch", False, False),
        ({"role": "", "title": "Promote dev to qa"}, "promotion", False, False),
    ],
)
def test_the_kind_follows_from_what_is_stored(fields, kind, has_agent, has_own_test_command):
    task = Change(task=Task(), branch="dev").task
    for name, value in fields.items():
        setattr(task, name, value)
    assert (task.kind, task.kind.has_agent, task.kind.has_own_test_command) == (kind, has_agent, has_own_test_command)
