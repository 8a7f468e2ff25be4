from apps.core.leases import JobKind
from apps.evaluation import hidden_tests

JobKind(hidden_tests.JOB, "suites", hidden_tests.run, hidden_tests.fail)
