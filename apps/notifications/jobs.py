from apps.core.leases import JobKind
from apps.core.schedule import reconciler
from apps.notifications import routing, send_job

JobKind(routing.JOB, "agents", send_job.send, send_job.fail)
reconciler(routing.notice_cards)
reconciler(routing.notice_blocked_tasks)
reconciler(routing.route)
