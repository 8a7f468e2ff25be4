"""Delivery's kinds of job. Importing a role's module declares the role."""

from apps.core.schedule import JobKind, reconciler
from apps.delivery import costs as costs
from apps.delivery import dev, driver, merge_queue, pruning, qa, suites, team, transitions, watching
from apps.delivery.batches import carrying
from apps.delivery.looks import visits

ROLES = (dev.Dev, qa.Qa)

JobKind(transitions.TEAM_JOB, "git", team.hand_out)
JobKind(transitions.JOB, "git", driver.drive, driver.fail)
JobKind(suites.JOB, "suites", suites.run, suites.fail)
JobKind(visits.JOB, "suites", visits.run, visits.fail)
JobKind(merge_queue.JOB, "git", merge_queue.work, merge_queue.fail)
JobKind(transitions.WATCH_JOB, "git", watching.watch)
JobKind(carrying.JOB, "git", carrying.advance)
# Pruning has no row to fail on. What it left is still there the next day.
JobKind(pruning.JOB, "git", pruning.prune, fail=lambda subject, failure: None, outlasts_outages=False)
reconciler(pruning.start_where_due)
