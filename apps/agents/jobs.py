"""The agents' reconciler. The job that advances a run is declared in `insights/jobs.py`, which gives it guidance."""

from apps.agents.tools import questions
from apps.core.schedule import reconciler

reconciler(questions.withdraw_where_unattended)
