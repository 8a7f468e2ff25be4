from apps.core.leases import JobKind
from apps.evaluation import hidden

JobKind(hidden.JOB, "suites", hidden.run, hidden.fail)
