from apps.core.leases import JobKind
from apps.onboarding import set_up_job, trials

JobKind(set_up_job.JOB, "git", set_up_job.work, set_up_job.fail)
JobKind(trials.JOB, "git", trials.work, trials.fail)
