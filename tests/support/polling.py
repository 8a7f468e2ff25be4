"""Waiting for a condition. It needs no Django, so benchmarks can use it."""

import time


def wait_for(what, probe, seconds=60):
    """A probe that takes long, such as a request, is repeated less often, and leaves the machine to the work."""
    deadline = time.monotonic() + seconds
    while True:
        began = time.monotonic()
        if found := probe():
            return found
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(min(max(0.05, 10 * (time.monotonic() - began)), 0.3))
