"""What a process needs when systemd or a container starts it, in place of the supervisor."""

import os

from apps.core.failures import InfraFailure
from brabo import boot, connections
from brabo.home import Home
from brabo.supervisor.child import NOT_INHERITED

SHARED = ("DATABASE_URL", "REDIS_URL", "BRABO_SECRET_KEY")


def require(*variables: str) -> Home:
    if missing := [name for name in variables if not os.environ.get(name, "").strip()]:
        raise InfraFailure(
            f"A process that starts alone needs {', '.join(missing)}, with the same values as all the others. "
            "`brabo up` runs everything on one machine, and needs none of them."
        )
    return Home.current()


def enter(*variables: str) -> Home:
    """Gives this process the surroundings that the supervisor gives a child."""
    home = require(*variables)
    for name in [name for name in os.environ if name.startswith(NOT_INHERITED)]:
        del os.environ[name]
    os.environ["BRABO_HOME"] = str(home.path)
    os.chdir(home.empty_folder())
    connections.check_redis(home)
    return home


def enter_with_database() -> Home:
    home = enter(*SHARED)
    connections.check_database(home)
    boot.load_django()
    from apps.core.locks import release_connection
    from brabo import database

    if database.pending_migrations():
        raise InfraFailure("The database is not ready for this release. Run `brabo migrate`, then start this again.")
    release_connection()
    return home
