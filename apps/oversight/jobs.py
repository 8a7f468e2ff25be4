"""The scan of an audit, and the watch over the loop."""

from apps.core.leases import JobKind
from apps.core.schedule import reconciler
from apps.oversight import alarms
from apps.oversight.audits import control, scanning

JobKind(control.JOB, "suites", scanning.scan, scanning.fail)
reconciler(control.rescan_stale)
reconciler(alarms.look_if_due)
