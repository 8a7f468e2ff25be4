"""What bubblewrap keeps from a command, tried on decoys that the tests set up."""

import os
import socket
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from django.conf import settings

from apps.core.failures import InfraFailure
from apps.core.leases import Wait
from apps.sandbox import bubblewrap, channel
from apps.sandbox.egress import trusted_commands
from apps.sandbox.interface import Caps
from apps.sandbox.runner import protocol
from brabo import doctor_checks

SMALL = Caps(memory=200 << 20, processes=40)
HOLD = "python3 -c 'import time; held = b\"x\" * ({} << 20); time.sleep({})'"


def test_the_hosts_files_are_out_of_sight(box, tmp_path):
    decoys = [tmp_path / "decoy", settings.BRABO_HOME / "decoy"]
    for decoy in decoys:
        decoy.touch()
    for path in (*decoys, Path(__file__), protocol.__file__):
        assert box.run(f"test -e {path}").exit_code == 1, path


def test_only_the_agents_own_folders_are_writable(open_box, layout, tmp_path):
    (objects := tmp_path / "objects").mkdir()
    with open_box(replace(layout, read_only=(objects,))) as box:
        places = f"/ /usr /etc /dev /run/brabo {objects} {tmp_path} . ~ /tmp /dev/shm"
        writable = box.run(f"for place in {places}; do test -w $place && echo $place; done").output
    assert writable.split() == [".", "/home/brabo-agent", "/tmp", "/dev/shm"]


def test_a_sandbox_starts_on_a_python_without_memfd_create(open_box, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with open_box() as box:
        assert box.run("whoami; grep Seccomp: /proc/self/status").output.split() == ["agent", "Seccomp:", "2"]


def test_the_hosts_loopback_is_out_of_reach(box):
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        assert "refused" in box.run(f"echo > /dev/tcp/127.0.0.1/{decoy.getsockname()[1]}").output


def test_a_command_has_no_privilege_and_sees_no_process_of_the_host(box):
    assert box.run("whoami; grep CapEff /proc/self/status").output.split() == ["agent", "CapEff:", "0" * 16]
    assert box.run(f"test -e /proc/{os.getpid()}").exit_code == 1


def test_no_command_can_kill_the_runner_or_reach_its_socket(box):
    box.run("sleep 600 & echo $! > pid")
    assert box.run("kill -9 1; kill -INT 1; readlink /proc/1/fd/1").exit_code == 1
    assert box.run("kill -0 $(cat pid)").exit_code == 0


def test_a_link_left_in_tmp_does_not_redirect_a_later_mount(open_box, layout, tmp_path):
    if not tmp_path.is_relative_to("/tmp"):
        pytest.skip("pytest's folders are not under /tmp here")
    for name in ("objects", "decoy"):
        (tmp_path / name).mkdir()
    with open_box() as box:
        box.run(f"ln -s {tmp_path}/decoy /tmp/{tmp_path.parts[2]}")
    with open_box(replace(layout, read_only=(tmp_path / "objects",))) as box:
        assert box.run(f"test -d {tmp_path}/objects").exit_code == 0
    assert not list((tmp_path / "decoy").iterdir())


def test_a_workspace_that_the_agent_locked_still_works(box):
    box.run("chmod 0 /workspace")
    assert box.run("touch file && ls").output == "file\n"


def test_memory_is_capped_for_one_process_and_for_all_together(open_box):
    with open_box(caps=SMALL) as box:
        assert box.run(HOLD.format(50, 0)).exit_code == 0
        assert "MemoryError" in box.run(HOLD.format(300, 0)).output
        together = box.run(f"for n in 1 2 3; do {HOLD.format(100, 600)} & done; wait", seconds=60)
        assert together.exit_code == 137 and "more memory" in together.output
        assert box.run("echo next").output == "next\n"


def test_shared_memory_counts_towards_the_cap_and_only_once(open_box):
    share = "import mmap, os, time; m = mmap.mmap(-1, {} << 20); os.fork(); os.fork(); m[::4096]; time.sleep({})"
    with open_box(caps=SMALL) as box:
        assert box.run(f"python3 -c '{share.format(100, 1)}'").exit_code == 0
        assert "more memory" in box.run(f"python3 -c '{share.format(300, 600)}'", seconds=60).output


def test_processes_are_capped(open_box):
    with open_box(caps=SMALL) as box:
        assert box.run("for n in {1..20}; do sleep 0.3 & done; wait").exit_code == 0
        result = box.run("for n in {1..100}; do sleep 600 & done; wait", seconds=60)
        assert result.exit_code == 137 and "more processes" in result.output
        assert box.run("echo next").output == "next\n"


def test_a_background_command_that_meets_a_cap_ends_with_the_cause(open_box):
    with open_box(caps=SMALL) as box:
        result = box.start(1, "for n in {1..100}; do sleep 600 & done; wait", 60)
        assert (result.running, result.exit_code) == (False, 137) and "more processes" in result.output


def test_a_cap_met_between_commands_is_told_with_the_next_one(open_box, layout):
    os.mkfifo(fifo := layout.workspace / "fifo")
    with open_box(caps=SMALL) as box:
        box.run("(until [ -e go ]; do sleep 0.02; done; exec > fifo; for n in {1..100}; do sleep 600 & done; wait) &")
        (layout.workspace / "go").touch()
        fifo.read_bytes()
        result = box.run("echo next")
        assert result.exit_code == 0 and result.output.startswith("next\n[Every earlier background process")
        assert box.run("echo next").output == "next\n"


def test_disk_use_is_capped_and_the_runaways_files_are_deleted(open_box):
    with open_box(caps=Caps(disk=32 << 20)) as box:
        assert box.run("head -c 10M /dev/zero > ~/cache; touch -d yesterday ~/cache; echo a > notes").exit_code == 0
        result = box.run("for n in {1..50}; do head -c 4M /dev/zero > /tmp/part-$n; sleep 0.02; done; sleep 30")
        assert result.exit_code == 137 and "more disk" in result.output and not result.disk_full
        assert box.run("find . ~ /tmp -type f -size +1M; cat notes").output == "/home/brabo-agent/cache\na\n"


def test_a_nearly_full_disk_ends_large_writes_and_is_no_red_suite(open_box, layout, lease):
    with open_box(caps=Caps(disk=8 << 30, disk_reserve=1 << 60)) as box:
        with pytest.raises(InfraFailure, match="nearly full"):
            trusted_commands.run(box, "for n in {1..9}; do fallocate -l 60M big-$n; done", lease, seconds=60)
        assert not (layout.workspace / "big-1").exists()


def test_a_command_that_began_on_a_nearly_full_disk_waits_for_room(open_box, lease, monkeypatch):
    monkeypatch.setattr(Caps, "disk_reserve", 1 << 60)
    fill = "for n in {1..9}; do fallocate -l 60M big-$n; done"
    with open_box(caps=Caps(disk=8 << 30, disk_reserve=1 << 60)) as box:
        with pytest.raises(Wait, match="room on the disk"):
            trusted_commands.run(box, fill, lease, seconds=60)
        with pytest.raises(Wait, match="room on the disk"):
            box.exchange(fill, limit=0)


def test_a_sandbox_that_cannot_start_says_why(open_box, layout, tmp_path):
    with open_box(replace(layout, workspace=tmp_path / "missing")) as box, pytest.raises(InfraFailure, match="missing"):
        box.run("true")


def test_a_runner_that_crashes_says_why(either, open_box, layout):
    without_bash = replace(layout, variables={"PATH": "/nowhere"})
    with open_box(without_bash) as box, pytest.raises(InfraFailure, match=r"crashed \(FileNotFoundError.*'bash'"):
        box.run("true")


def test_doctor_finds_a_sandbox_that_starts_and_cannot_run_commands(monkeypatch):
    assert "bwrap" in doctor_checks.sandbox()
    monkeypatch.setattr(bubblewrap, "environment", lambda home, *others: {"HOME": home, "PATH": "/nowhere"})
    with pytest.raises(InfraFailure, match=r"cannot run commands \(FileNotFoundError.*'bash'"):
        doctor_checks.sandbox()


@pytest.fixture
def pair():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        yield channel.Channel(ours, threading.Event()), theirs


@pytest.mark.parametrize(
    "answer", [b"\xff" * 100, protocol.REPLY.pack(0, 0, False, 0, False, False, False, 1, 1 << 40, 0), b"short"]
)
def test_the_host_refuses_a_reply_that_is_not_one(pair, answer):
    host, stand_in = pair
    stand_in.sendall(answer)
    stand_in.shutdown(socket.SHUT_WR)
    with pytest.raises(channel.Broken):
        host.ask(channel.Request(protocol.RUN, b"true", 1, 100))


@pytest.mark.parametrize("script", [b"true", b"#" * (8 << 20)], ids=["never answers", "never reads"])
def test_the_host_does_not_wait_for_ever_on_a_runner(pair, monkeypatch, script):
    monkeypatch.setattr(channel, "GRACE_SECONDS", 0)
    assert pair[0].ask(channel.Request(protocol.RUN, script, 0.1, 100)).ending == channel.UNANSWERED
