"""Planning's kinds of job. Importing a role's module declares the role."""

from apps.core.schedule import JobKind, reconciler
from apps.planning.roles import builders, inquiries, pipeline

ROLES = (*pipeline.ORDER, builders.Foundation, builders.Infra, builders.Scribe, inquiries.Analyst)

JobKind(pipeline.JOB, "git", pipeline.advance, pipeline.fail)
JobKind(inquiries.JOB, "git", inquiries.follow_up, inquiries.fail)
reconciler(pipeline.close_delivered)
