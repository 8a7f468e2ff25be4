"""Autofix's kinds of job, and its clock."""

from apps.autofix import cards, running, starting
from apps.core.schedule import JobKind, reconciler

JobKind(starting.JOB, "git", running.work, running.fail, outlasts_outages=False)
JobKind(cards.JOB, "git", cards.carry_out)
reconciler(starting.tick)
