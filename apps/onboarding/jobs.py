from apps.core.schedule import JobKind
from apps.onboarding import running, trials

JobKind(running.JOB, "git", running.work, running.fail)
JobKind(trials.JOB, "git", trials.work, trials.fail, outlasts_outages=False)
