from apps.core.leases import JobKind
from apps.core.schedule import reconciler
from apps.repos import storing, sweeping

# A sweep has no row to fail on. What it left is still there, so the reconciler starts another.
JobKind(sweeping.KIND, "git", sweeping.sweep, fail=lambda subject, failure: None)
JobKind(storing.KIND, "git", storing.store, storing.fail)
reconciler(sweeping.start_if_needed)
