from apps.agents import control
from apps.agents.engine import agent_loop
from apps.core.schedule import JobKind

JobKind(control.JOB, "agents", agent_loop.advance, control.fail)
