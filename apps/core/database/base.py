"""Django's PostgreSQL back end, with a pool that is of use again as soon as a restarted server is.

Left alone, the pool pauses after each dead connection that it finds and after each failure to connect, twice as
long each time. So it would make callers wait, and fail, long after the server had come back.
"""

import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

PATIENCE_SECONDS = 30
NO_PAUSES = {"timeout": 0.5, "reconnect_timeout": 0}


class DatabaseWrapper(base.DatabaseWrapper):
    waits_out_outages = False
    """A request is better told at once. A job may hold a reply that was paid for."""

    def __init__(self, settings_dict: dict[str, Any], *arguments: Any) -> None:
        if pool := settings_dict["OPTIONS"].get("pool"):
            pool.update(NO_PAUSES)
        super().__init__(settings_dict, *arguments)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return super().get_new_connection(conn_params)
            except PoolTimeout:
                if time.monotonic() > deadline:
                    raise
            self._drop_dead_connections(conn_params)

    def _drop_dead_connections(self, conn_params: dict[str, Any]) -> None:
        """Raises the server's own error if it is down, which the pool only logs."""
        pool: Any = self.pool
        pool.check()
        is_merely_busy = pool.get_stats()["pool_size"] >= pool.max_size
        if not is_merely_busy and not self.waits_out_outages:
            psycopg.connect(**{"connect_timeout": 5, **conn_params}).close()
