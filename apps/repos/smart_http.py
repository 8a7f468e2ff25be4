"""Serves one commit and its history to `git fetch`, read-only, by git's smart HTTP protocol."""

import tempfile
from pathlib import Path

from apps.repos.mirror import Mirror
from apps.repos.process import git

GREETING = b"001e# service=git-upload-pack\n0000"


def upload_pack(mirror: Mirror, commit: str, request: bytes | None) -> bytes:
    """Answers a request, or with none advertises. Protocol 0 gives out only what the advertised commit leads to."""
    mirror.need(commit)
    with tempfile.TemporaryDirectory() as folder:
        git(folder, "init", "--quiet", "--bare", "--template=")
        Path(folder, "objects/info/alternates").write_text(f"{mirror.objects}\n")
        if (shallow := mirror.path / "shallow").exists():
            Path(folder, "shallow").write_bytes(shallow.read_bytes())
        git(folder, "update-ref", "HEAD", commit)
        if request is None:
            return GREETING + git(folder, "upload-pack", "--stateless-rpc", "--advertise-refs", ".").data
        return git(folder, "upload-pack", "--stateless-rpc", ".", stdin=request, ok=(0, 128)).data
