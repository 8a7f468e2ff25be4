"""Choosing a back end, and what a person is told when there is none."""

import os
import subprocess
import sys

import pytest

from apps.accounts.models import MemberRole
from apps.core.failures import InfraFailure
from apps.core.refusals import Forbidden
from apps.sandbox import availability, backends
from apps.timeline.models import Event, Session


def test_only_an_owner_switches_containment(workspace, member):
    with pytest.raises(Forbidden):
        backends.set_uncontained(member(MemberRole.MAINTAINER), workspace.pk, True)
    assert backends.is_contained(workspace.pk)


def test_each_switch_is_one_event_in_the_workspaces_standing_session(owner, workspace):
    for on in (False, True, True, False):
        backends.set_uncontained(owner, workspace.pk, on)
        assert backends.is_contained(workspace.pk) != on
    events = Event.objects.filter(session__kind=Session.Kind.STANDING, session__project=None).order_by("seq")
    assert [(event.actor_kind, event.data["uncontained"]) for event in events] == [("person", True), ("person", False)]


def test_with_no_sandbox_commands_are_refused_with_the_choices(no_sandbox, workspace, open_box):
    choices = "macOS.*Linux VM.*WSL2.*uncontained"
    with pytest.raises(InfraFailure, match=choices):
        backends.require(workspace.pk)
    with pytest.raises(InfraFailure, match=choices), open_box():
        pass


def test_uncontained_mode_needs_no_sandbox(no_sandbox, uncontained, workspace, box):
    backends.require(workspace.pk)
    assert not box.contained and box.run("echo ran").output == "ran\n"


@pytest.mark.parametrize(
    ("file", "value", "cure"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1", 'profile brabo-bwrap "/opt/bwrap"'),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0", "a kernel that lets"),
        ("proc/sys/user/max_user_namespaces", "0", "sysctl -w user.max_user_namespaces"),
        (".dockerenv", "", "seccomp=unconfined"),
    ],
)
def test_the_problem_names_cause_and_cure(tmp_path, file, value, cure):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(f"{value}\n")
    problem = availability.explain("/opt/bwrap", "Permission denied", tmp_path)
    assert "Permission denied" in problem and cure in problem and "uncontained" in problem


@pytest.mark.parametrize("has_overlays", [True, False])
def test_the_systems_bubblewrap_is_used_only_if_a_trial_overlay_works(tmp_path, monkeypatch, has_overlays):
    real = availability.probe()
    if not real.overlays:
        pytest.skip("this machine has no overlays")
    refusal = "" if has_overlays else 'case "$*" in *--overlay-src*) exit 1;; esac'
    (system := tmp_path / "bwrap").write_text(f'#!/bin/sh\n{refusal}\nexec "{real.program}" "$@"\n')
    system.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    found = availability.examine(print)
    assert found.ok and found.overlays and (found.program == str(system)) == has_overlays


def test_the_probe_loads_no_django():
    check = "import sys; from apps.sandbox.availability import probe; assert probe().ok and 'django' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
