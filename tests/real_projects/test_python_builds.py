"""conda-forge's Python in a sandbox. Like uv's, it is built for an old C library, and so lacks parts of `os`."""

from dataclasses import replace

import pytest

from apps.core import conda
from apps.sandbox import toolchains

pytestmark = pytest.mark.slow


def test_the_runner_works_on_conda_forges_python(open_box, layout, monkeypatch):
    prefix = conda.ensure(["python=3.12"])
    monkeypatch.setattr(toolchains, "PYTHON", prefix / "bin/python3.12")
    with open_box(replace(layout, read_only=(prefix,))) as box:
        assert box.run("cut -d '' -f 1 /proc/1/cmdline").output.strip() == str(toolchains.PYTHON)
        assert box.run("sleep 600", seconds=0.1).exit_code is None
        assert box.exchange("cat", stdin=b"sent", limit=10).stdout == b"sent"


def test_its_library_is_not_compiled_anew_at_each_start(open_box, layout):
    prefix = conda.ensure(["python=3.12"])
    with open_box(replace(layout, read_only=(prefix,))) as box:
        said = box.run(f"{prefix}/bin/python -v -c 'import unittest' 2>&1 | grep -E 'stale|matches'").output
    assert "unittest/case.py" in said and "stale" not in said
