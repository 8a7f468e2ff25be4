"""The data folder of one instance, and the addresses that follow from it. Imports no Django."""

import hashlib
import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import platformdirs
from filelock import FileLock

from apps.core.failures import InfraFailure

BAD_DATABASE_URL = (
    "DATABASE_URL is not a PostgreSQL address. Write it as postgres://USER:PASSWORD@HOST:PORT/NAME, with the password"
    " percent-encoded, or unset it to use the embedded database."
)


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def current(cls) -> "Home":
        given = os.environ.get("BRABO_HOME", "").strip() or platformdirs.user_data_dir("brabo")
        path = Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            (path / "logs").mkdir(mode=0o700, exist_ok=True)
            (path / "files.lock").touch()
        except OSError as error:
            raise InfraFailure(
                f"The data folder {path} cannot be used: {error.strerror}. Set BRABO_HOME to a folder of your own."
            ) from error
        return cls(path)

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def embeds_database(self) -> bool:
        return not os.environ.get("DATABASE_URL", "").strip()

    @property
    def embeds_redis(self) -> bool:
        return not os.environ.get("REDIS_URL", "").strip()

    @property
    def sockets(self) -> Path:
        """The sockets' folder, outside the data folder because a socket's path is limited to about 100 bytes."""
        digest = hashlib.sha256(os.fsencode(self.path)).hexdigest()[:12]
        return Path(f"/tmp/brabo-{os.getuid()}-{digest}")

    @property
    def flower_socket(self) -> Path:
        return self.sockets / "flower.sock"

    @property
    def database_url(self) -> str:
        if self.embeds_database:
            return f"postgres://brabo@{quote(str(self.sockets), safe='')}:5432/postgres"
        if not (given := os.environ["DATABASE_URL"].strip()).startswith(("postgres://", "postgresql://")):
            raise InfraFailure(BAD_DATABASE_URL)
        return given

    @property
    def redis_url(self) -> str:
        return os.environ.get("REDIS_URL", "").strip() or f"unix://{self.sockets}/redis.sock"

    @property
    def broker_url(self) -> str:
        """The same Redis, as Celery spells it."""
        return self.redis_url.replace("unix://", "redis+socket://", 1)

    @property
    def secret_key(self) -> str:
        given = os.environ.get("BRABO_SECRET_KEY", "").strip()
        return given or self._kept("secret-key", lambda: secrets.token_urlsafe(48))

    def keep_secret_key(self, key: str) -> None:
        """Stores the key in a folder that has none yet."""
        self._kept("secret-key", lambda: key)

    @property
    def machine(self) -> str:
        """Names this data folder among the machines of an installation."""
        return self._kept("machine", lambda: secrets.token_hex(6))

    def make_sockets_folder(self) -> Path:
        """Makes the folder, and fails unless it is this user's alone: whoever reaches the sockets is trusted."""
        self.sockets.mkdir(mode=0o700, exist_ok=True)
        found = self.sockets.lstat()
        if found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise InfraFailure(f"{self.sockets} is open to other users. Remove it, or choose another BRABO_HOME.")
        return self.sockets

    def empty_folder(self) -> Path:
        """A folder to work in, since Python imports from there and many projects have an `apps` of their own."""
        (folder := self.path / "empty").mkdir(exist_ok=True)
        return folder

    def not_running(self) -> InfraFailure:
        return InfraFailure(
            f"Brabo is not running on the data folder {self.path}. Start it with `brabo up` in another terminal,"
            " or set BRABO_HOME to the folder that it runs on."
        )

    def _kept(self, name: str, make: Callable[[], str]) -> str:
        file = self.path / name
        with FileLock(self.path / "files.lock"):
            if not file.exists():
                draft = file.with_suffix(".new")
                draft.touch(mode=0o600)
                with draft.open("w") as opened:
                    opened.write(make())
                    opened.flush()
                    os.fsync(opened.fileno())
                draft.replace(file)
        return file.read_text().strip()
