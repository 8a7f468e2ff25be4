"""Planning's kinds of job. Importing a role's module declares the role."""

from apps.core.leases import JobKind
from apps.core.schedule import reconciler
from apps.planning.roles import groundwork_roles, inquiries, pipeline

ROLES = (
    *pipeline.ORDER,
    groundwork_roles.Foundation,
    groundwork_roles.Infra,
    groundwork_roles.Scribe,
    inquiries.Analyst,
)

JobKind(pipeline.JOB, "git", pipeline.advance, pipeline.fail)
JobKind(inquiries.JOB, "git", inquiries.follow_up, inquiries.fail)
reconciler(pipeline.close_delivered)
