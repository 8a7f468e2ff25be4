"""One call to a repository or a git host, and whether it is slow or silent."""

import time
from dataclasses import dataclass, field

SLOW_SECONDS = 1.0
SILENT_SECONDS = 5.0


@dataclass(eq=False)
class Call:
    remote: str
    began_at: float = field(default_factory=time.monotonic)
    heard_at: float = field(default_factory=time.monotonic)
    is_heard: bool = False
    """The remote has given a sign of life."""

    @property
    def is_slow(self) -> bool:
        return time.monotonic() - self.began_at > SLOW_SECONDS

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self.heard_at > SILENT_SECONDS

    def hear(self) -> None:
        self.heard_at, self.is_heard = time.monotonic(), True
