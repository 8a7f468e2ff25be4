"""The Celery worker, with Brabo's reconciler and heartbeat on threads beside it."""

import json
import socket
import sys
import warnings

from celery import bootsteps, signals
from celery.exceptions import SecurityWarning

from brabo import boot
from brabo.celery import app
from brabo.processes.prepare import prepare

ALONE = {"without_mingle": True, "without_gossip": True}


def main() -> None:
    boot.load_django()
    from apps.core.database.base import DatabaseWrapper
    from apps.core.worker import Worker

    DatabaseWrapper.waits_out_outages = True

    @app.task(name="brabo.job")
    def job(job_id: int, fence: int, kind: str) -> None:
        """`kind` is there for whoever reads Flower."""
        worker.perform(job_id, fence)

    class GiveJobsBack(bootsteps.StartStopStep):
        """When Celery itself fails, it waits for every running job to end, and takes no new one meanwhile."""

        def close(self, parent: object) -> None:
            worker.stop()

    worker = Worker(send=job.delay)
    app.steps["worker"].add(GiveJobsBack)
    # Celery's warning about root is about pickled messages, which Brabo does not accept.
    warnings.simplefilter("ignore", SecurityWarning)
    signals.worker_shutting_down.connect(lambda **details: worker.stop(), weak=False)
    worker.start()
    name = f"{worker.machine}@{socket.gethostname()}"
    consumer = app.Worker(hostname=name, concurrency=worker.threads, quiet=True, **ALONE)
    consumer.start()
    sys.exit(consumer.exitcode)


if __name__ == "__main__":
    if order := sys.stdin.read():
        prepare(**json.loads(order))
    main()
