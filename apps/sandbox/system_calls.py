"""The filter that keeps a sandbox from the parts of the kernel that builds and tests never need. Imports no Django.

libseccomp compiles it for this machine. The calls are among those that Docker's default profile refuses. Tracing,
`personality` and filters of a program's own stay, since debuggers, sanitizers and browsers use them.
"""

import ctypes
import errno
import os
import platform
import socket
import tempfile
from collections.abc import Iterator
from functools import cache

from apps.core import conda

SPECS = ["libseccomp"]
REFUSED = """
    mount umount umount2 pivot_root setns open_by_handle_at
    init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff acct quotactl syslog
    settimeofday stime clock_settime iopl ioperm vm86 vm86old uselib lookup_dcookie
    bpf perf_event_open userfaultfd
""".split()  # noqa: SIM905
ABSENT = """
    clone3 io_uring_setup io_uring_enter io_uring_register add_key request_key keyctl
    open_tree move_mount fsopen fsconfig fsmount fspick mount_setattr quotactl_fd
""".split()  # noqa: SIM905
"""These fail as on a kernel that lacks them, so programs fall back. A filter cannot read the flags of `clone3`."""
_NEW_USER_NAMESPACE = 0x10000000
_NETLINK = 16
_SOCKET_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, _NETLINK)
_ALSO_RUNS = {"x86_64": b"x86", "aarch64": b"arm"}
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_EQUALS, _ABOVE, _HAS_BITS = 4, 6, 7
_UNKNOWN_CALL = -1


class _Condition(ctypes.Structure):
    _fields_ = (("argument", ctypes.c_uint), ("test", ctypes.c_int), ("a", ctypes.c_uint64), ("b", ctypes.c_uint64))


@cache
def compiled() -> bytes:
    """The filter, as bubblewrap's `--seccomp` reads it."""
    library = _libseccomp()
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(_ALLOW))
    try:
        if other := _ALSO_RUNS.get(platform.machine()):
            _check(library.seccomp_arch_add(rules, library.seccomp_arch_resolve_name(other)))
        for name, error, conditions in _rules():
            if (call := library.seccomp_syscall_resolve_name(name.encode())) != _UNKNOWN_CALL:
                array = (_Condition * len(conditions))(*conditions)
                _check(library.seccomp_rule_add_array(rules, _FAIL | error, call, len(conditions), array))
        with tempfile.TemporaryFile() as file:
            _check(library.seccomp_export_bpf(rules, file.fileno()))
            file.seek(0)
            return file.read()
    finally:
        library.seccomp_release(rules)


def _rules() -> Iterator[tuple[str, int, list[_Condition]]]:
    yield from ((name, errno.EPERM, []) for name in REFUSED)
    yield from ((name, errno.ENOSYS, []) for name in ABSENT)
    for name, flags in (("unshare", 0), ("clone", int(platform.machine() == "s390x"))):
        yield name, errno.EPERM, [_Condition(flags, _HAS_BITS, _NEW_USER_NAMESPACE, _NEW_USER_NAMESPACE)]
    yield "socket", errno.EAFNOSUPPORT, [_Condition(0, _ABOVE, _NETLINK)]
    for family in (family for family in range(_NETLINK) if family not in _SOCKET_FAMILIES):
        yield "socket", errno.EAFNOSUPPORT, [_Condition(0, _EQUALS, family)]


def _libseccomp() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libseccomp.so.2")
    except OSError:
        return ctypes.CDLL(str(conda.ensure(SPECS) / "lib/libseccomp.so.2"))


def _check(result: int) -> None:
    if result < 0:
        raise OSError(-result, f"libseccomp could not make the system-call filter: {os.strerror(-result)}")
