"""Autofix's kinds of job, and its clock."""

from apps.autofix import cards, run_job, triggers
from apps.core.leases import JobKind
from apps.core.schedule import reconciler

JobKind(triggers.JOB, "git", run_job.work, run_job.fail, outlasts_outages=False)
JobKind(cards.JOB, "git", cards.carry_out)
reconciler(triggers.tick)
