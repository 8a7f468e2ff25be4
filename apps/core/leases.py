"""The right to work on one job, and the ways to give it back."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Model
from django.db.models.functions import Coalesce, Now
from psycopg.errors import IdleInTransactionSessionTimeout
from structlog.contextvars import bound_contextvars

from apps.core import disk, locks, schedule
from apps.core.failures import CodeFailure, Failure, HostBusy, InfraFailure, ModelFailure, PolicyFailure
from apps.core.models import LEASE, Job, JobQuerySet
from apps.core.remote_call import Call
from apps.core.text import storable

log = logging.getLogger(__name__)
T = TypeVar("T")
TRY_AGAIN_SECONDS = 30
current: ContextVar["Lease | None"] = ContextVar("lease", default=None)
"""The lease that this thread works under."""
KINDS: dict[str, "JobKind"] = {}
PRECONDITIONS: list[Callable[["Lease"], None]] = []
"""Each is called before any job's work, and may raise as the work may."""


@dataclass(frozen=True)
class JobKind:
    """`work` may be called again at any time, so it starts from what the rows say.

    It returns when the job is over, or raises `Wait`. Any other exception ends the job, and `fail`
    records it on the subject in the same transaction. A kind with no `fail` says why, and tries again later.
    """

    name: str
    pool: Literal["agents", "git", "suites", "previews"]
    work: Callable[["Lease"], None]
    fail: Callable[[int, Failure], None] | None = None
    outlasts_outages: bool = True
    """It waits for a repository or a host that does not answer. Otherwise that is its failure."""
    follows_sessions: bool = False
    """One is started for each session that closes, with the session as its subject."""
    about: type[Model] | None = None
    """For a project's job that has none of its sessions, the subject's model: the project, or one with a `project`."""

    def __post_init__(self) -> None:
        KINDS[self.name] = self


class Wait(Exception):
    """Gives the job back, holding nothing, until a topic it watches has news or `seconds` have passed.

    The reason completes "Waiting for …". It is blank only when the job waits for another that is at work.
    """

    def __init__(self, reason: str, *, seconds: float | None = None, machine: str = "", remote: str = "") -> None:
        super().__init__(reason)
        self.seconds = seconds
        self.machine = machine
        """Where the job should go on, if not here."""
        self.remote = remote

    @classmethod
    def for_host(cls, busy: HostBusy) -> "Wait":
        return cls(f"the git host. {busy}", seconds=busy.seconds, remote=busy.remote)


class LeaseLost(BaseException):
    """The job was stopped or taken over, or the worker is closing. Nothing may catch this and carry on."""


def await_room() -> None:
    """Call before what a full disk would spoil, and before believing a failure."""
    if full := disk.explain(None):
        raise Wait(f"room on the disk. {full} The work then goes on by itself.", seconds=disk.RETRY_SECONDS)


@contextmanager
def excusing_a_full_disk() -> Iterator[None]:
    """Turns what goes wrong on a full disk into a wait."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, Wait | ModelFailure | PolicyFailure):
            await_room()
        raise


def _is_outage(error: Exception) -> bool:
    """PostgreSQL also hangs up on a worker that was paused inside a transaction, as when a laptop sleeps."""
    return isinstance(error, OperationalError | InterfaceError) or isinstance(
        error.__cause__, IdleInTransactionSessionTimeout
    )


class Lease:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.lost = threading.Event()
        """Set from outside. Whatever blocks for long watches it, and raises `LeaseLost`."""
        self.call: Call | None = None
        """The call to a remote that the job is in."""

    @classmethod
    def take(cls, job_id: int, fence: int) -> "Lease | None":
        """Only one delivery of a message can win, because taking moves the fence.

        A job that waited for a remote goes on saying so, until its worker sees that the remote answers.
        """
        taken = Job.objects.raw(
            "UPDATE core_job SET fence = fence + 1, lease_until = statement_timestamp() + %s,"
            " due_at = NULL, waiting_for = CASE remote WHEN '' THEN '' ELSE waiting_for END, topics = '{}'"
            " WHERE id = %s AND fence = %s AND ended_at IS NULL RETURNING *",
            [LEASE, job_id, fence],
        )
        return next(map(cls, taken), None)

    @property
    def subject(self) -> int:
        return self.job.subject

    @property
    def _held(self) -> JobQuerySet:
        return Job.objects.filter(pk=self.job.pk, fence=self.job.fence)

    def check(self) -> None:
        """Call before an effect. Inside a transaction, it also keeps the job until the commit."""
        self._check_after("")

    def _check_after(self, statement: str, *values: str) -> None:
        """Both go to the database in one round trip."""
        held = "SELECT FROM core_job WHERE id = %s AND fence = %s FOR KEY SHARE"
        with connection.cursor() as cursor:
            cursor.execute(f"{statement};{held}", [*values, self.job.pk, self.job.fence])
            if not cursor.set_result(-1).rowcount or self.lost.is_set():
                raise LeaseLost

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """A transaction that holds the job's session, and commits only under this lease."""
        with transaction.atomic():
            if self.job.session_id:
                self._check_after(locks.LOCK, locks.name_of_session(self.job.session_id))
            else:
                self.check()
            yield

    def wait_for(self, topic: str, ready: Callable[[], bool], reason: str = "") -> None:
        """Returns if `ready()`, and otherwise gives the job back until the topic is announced."""
        if ready():
            return
        self.watch(topic)
        if not ready():
            raise Wait(reason)

    def join(self, kind: str, subject: int, reason: str = "") -> None:
        """Returns once that job has ended and its holder has let go."""
        live = Job.objects.live().filter(kind=kind, subject=subject)
        if job := live.first():
            self.watch(job.topic)
            if live.exists():
                raise Wait(reason)

    def watch(self, topic: str) -> None:
        """Call outside a transaction, and before reading what the topic tells of. Then no change can be missed."""
        if topic not in self.job.topics:
            self.job.topics.append(topic)
            self._held.update(topics=self.job.topics)

    def result_of(self, future: futures.Future[T]) -> T:
        """Waits for it with no database connection held, and gives up on it if the lease is lost."""
        locks.release_connection()
        while not futures.wait([future], 0.25).done:
            if self.lost.is_set():
                future.cancel()
                raise LeaseLost
        return future.result()

    def note_silence(self) -> None:
        """Stores whether the job at work is waiting for a remote that says nothing. Its worker calls this."""
        call = self.call
        remote = (
            call.remote if call and (call.is_silent or (call.remote == self.job.remote and not call.is_heard)) else ""
        )
        if remote != self.job.remote:
            self.job.remote = remote
            reason = f"the git host. {remote} does not answer." if remote else ""
            self._held.exclude(lease_until=None).update(remote=remote, waiting_for=reason)

    def work(self) -> None:
        """Does the job until it ends, waits or fails, and gives the lease back. Its worker then nudges."""
        job, outer = self.job, current.set(self)
        with bound_contextvars(job_id=job.pk, session_id=job.session_id, **{f"{job.kind}_id": job.subject}):
            try:
                self._attempt()
            except LeaseLost:
                self._let_go()
            except Exception as error:
                if not _is_outage(error):
                    raise
                log.warning("The database failed during %s, which resumes when its lease lapses.", job, exc_info=True)
            finally:
                current.reset(outer)

    def _attempt(self) -> None:
        try:
            with excusing_a_full_disk():
                for precondition in PRECONDITIONS:
                    precondition(self)
                KINDS[self.job.kind].work(self)
        except Wait as wait:
            self._suspend(wait)
        except HostBusy as busy:
            if busy.remote and not KINDS[self.job.kind].outlasts_outages:
                self._fail(busy)
            else:
                self._suspend(Wait.for_host(busy))
        except Exception as error:
            if _is_outage(error):
                raise
            self._fail(self._as_failure(error))
        else:
            with self.atomic():
                self._end()
            log.info("%s ended.", self.job)

    def _suspend(self, wait: Wait) -> None:
        timer = None if wait.seconds is None else Now() + timedelta(seconds=wait.seconds)
        due_at = Coalesce("due_at", timer) if timer else F("due_at")
        machine = wait.machine or self.job.machine
        self._release(waiting_for=storable(str(wait)), remote=wait.remote, due_at=due_at, machine=machine)
        # The reason may quote an agent's command, so it stays out of the log.
        log.log(logging.INFO if str(wait) else logging.DEBUG, "%s waits.", self.job)

    def _fail(self, failure: Failure) -> None:
        log.warning("%s stopped: %s", self.job, failure, extra={"origin": failure.origin})
        if not (fail := KINDS[self.job.kind].fail):
            self._suspend(Wait(f"another try. {failure}", seconds=TRY_AGAIN_SECONDS))
            return
        with self.atomic():
            fail(self.subject, failure)
            self._end()

    def _as_failure(self, error: Exception) -> Failure:
        if isinstance(error, Failure):
            return error
        log.exception("%s failed.", self.job)
        if isinstance(error, OSError):
            return InfraFailure(f"The machine reported an error: {error}. Put that right, then retry.")
        return CodeFailure(f"Brabo met a bug of its own ({type(error).__name__}). The worker's log has the details.")

    def _end(self) -> None:
        """A job that was started again while at work stays open, and goes round once more."""
        idle = {"waiting_for": "", "remote": ""}
        if not self._held.filter(due_at=None).update(ended_at=Now(), topics=[], lease_until=None, **idle):
            self._release(**idle)
        schedule.announce(self.job.topic)

    def _release(self, **changes: object) -> None:
        if not self._held.update(lease_until=None, **changes):
            raise LeaseLost

    def _let_go(self) -> None:
        """Stopped: nobody may start on the job before this thread is gone. Closing: it is due for the next worker."""
        mine = Job.objects.filter(pk=self.job.pk, machine=self.job.machine)
        mine.open().update(lease_until=None, due_at=Now())
        mine.update(lease_until=None)
        schedule.announce(self.job.topic)
