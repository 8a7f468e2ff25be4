"""Whom commands run as, and what they may ask of the kernel. Each guard is tried on files that the test makes."""

import os
import shutil
import subprocess
from dataclasses import replace

import psutil
import pytest

from apps.sandbox import availability, backends, command_user

as_root = pytest.mark.skipif(not command_user.is_needed(), reason="Brabo is not root here")


@as_root
def test_a_command_does_not_own_roots_files(open_box, layout, tmp_path):
    (shown := tmp_path / "shown").mkdir()
    (shown / "open").write_text("for all\n")
    (shown / "closed").touch(mode=0o640)
    with open_box(replace(layout, read_only=(shown,))) as box:
        assert (
            box.run(f"cat {shown}/open; id").output == "for all\nuid=1000(agent) gid=1000(agent) groups=1000(agent)\n"
        )
        assert box.run(f"test -O {shown}/open || test -r {shown}/closed || test -O /dev/null").exit_code == 1
        assert set(box.run("touch made; awk '/^Cap(Prm|Eff|Amb)/ {print $2}' /proc/{1,$$}/status").output.split()) == {
            "0" * 16
        }
    assert (layout.workspace / "made").stat().st_uid == command_user.HOST_ID


@as_root
def test_a_checkout_and_a_set_up_that_root_made_keep_working(open_box, layout, tmp_path):
    layer = tmp_path / "layer" if availability.probe().overlays else None
    for folder in (layout.workspace / "src", tmp_path / "layer/workspace/.venv", tmp_path / "layer/home"):
        folder.mkdir(parents=True)
        (folder / "old").touch(mode=0o600)
    (decoy := tmp_path / "decoy").mkdir()
    (decoy / "file").touch()
    (layout.workspace / "link").symlink_to(decoy)
    subprocess.run(["git", "init", "-q", layout.workspace], check=True)
    files = "src/old .venv/old ~/old" if layer else "src/old"
    with open_box(replace(layout, layer=layer)) as box:
        done = box.run(f"echo new | tee {files} && git add src && rm -r {files}")
    assert (done.exit_code, done.output) == (0, "new\n")
    assert decoy.stat().st_uid == (decoy / "file").stat().st_uid == 0
    assert (tmp_path / "layer/home/old").read_text() == ""


def test_a_checkout_goes_between_the_back_ends(open_box, owner, workspace):
    for number, uncontained in enumerate((False, True, False)):
        backends.set_uncontained(owner, workspace.pk, uncontained)
        with open_box() as box:
            done = box.run(f"git init -q && echo a | tee -a log > {number} && git add . && git commit -qm {number}")
        assert (done.exit_code, done.output) == (0, "")


def test_what_brabo_wrote_under_a_strict_umask_can_be_read(open_box, layout, tmp_path):
    before = os.umask(0o077)
    try:
        for name in ("first", "later"):
            (tmp_path / "objects" / name).mkdir(parents=True)
            (tmp_path / "objects" / name / "file").write_text(name)
            with open_box(replace(layout, read_only=(tmp_path / "objects",))) as box:
                assert box.run(f"cat {tmp_path}/objects/{name}/file").output == name
    finally:
        os.umask(before)


def test_a_command_inherits_no_descriptor(box):
    assert box.run("ls /proc/self/fd").output.split() == ["0", "1", "2", "3"]


def test_a_sandbox_dies_with_bubblewrap(box):
    box.run("sleep 600 &")
    [outer] = [one for one in psutil.Process().children() if "apps.sandbox.runner" in " ".join(one.cmdline())]
    [runner] = outer.children()
    [sleeper] = runner.children()
    runner.suspend()
    outer.kill()
    sleeper.wait(10)


@pytest.mark.parametrize("changes_user", [False, pytest.param(True, marks=as_root)])
def test_calls_that_builds_never_need_fail(box, monkeypatch, changes_user):
    monkeypatch.setattr(command_user, "is_needed", lambda: changes_user)
    script = """
import ctypes, errno, socket
libc = ctypes.CDLL(None, use_errno=True)
def outcome(result):
    print(errno.errorcode[ctypes.get_errno()] if result < 0 else "ok")
outcome(libc.unshare(0x10000000))
outcome(libc.syscall(425, 0, None))  # io_uring_setup and clone3 have these numbers on every architecture.
outcome(libc.syscall(435, None, 0))
for family in (socket.AF_PACKET, socket.AF_ALG, socket.AF_UNIX, socket.AF_INET, socket.AF_NETLINK):
    outcome(libc.socket(family, socket.SOCK_DGRAM, 0))
"""
    said = box.run(f"python3 - <<'END'{script}END").output.split()
    assert said == ["EPERM", "ENOSYS", "ENOSYS", "EAFNOSUPPORT", "EAFNOSUPPORT", "ok", "ok", "ok"]


@pytest.mark.parametrize(
    ("program", "command"),
    [
        ("strace", "strace -o /dev/null echo works"),
        ("gdb", "gdb -nx -batch -ex run --args echo works 2>&1 | grep -ix 'works\\|.*not permitted.*'"),
        ("gcc", "ulimit -d unlimited; gcc -fsanitize=address -xc - <<< 'int main() {}' && ./a.out && echo works"),
        ("node", """node -e 'require("child_process").exec("echo works", (_, said) => console.log(said.trim()))'"""),
        ("script", "script -qc 'echo works > /dev/stdout' /dev/null | tr -d '\\r'"),
    ],
)
def test_debuggers_sanitizers_and_terminals_work(box, program, command):
    if not shutil.which(program, path="/usr/bin"):
        pytest.skip(f"{program} is not installed")
    assert box.run(command).output == "works\n"
