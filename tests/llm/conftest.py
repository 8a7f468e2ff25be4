import pytest

from apps.core import leases, schedule
from apps.core.models import Job
from apps.llm.calling import calls
from apps.llm.messages import Request, ToolSpec, UserMessage
from apps.llm.providers import connections
from apps.projects.models import Agent
from apps.timeline import sessions
from apps.timeline.models import Session

TOOLS = [ToolSpec("read_file", "Reads a file.", {"type": "object", "properties": {"path": {"type": "string"}}})]


@pytest.fixture
def agent(project):
    return Agent.objects.create(project=project, name="ada", role="dev")


@pytest.fixture
def connect(scripted, workspace):
    def connect(kind="openai", name="scripted", server=scripted):
        return connections.connect(workspace.pk, connections.read(kind, server.url, server.key), name)

    return connect


@pytest.fixture(params=["openai", "anthropic", "responses"])
def either(request, connect, scripted):
    """The scripted model, through each protocol in turn."""
    connect(request.param)
    return scripted


@pytest.fixture
def ask(lease, session, agent):
    def ask(*history, lease=lease, session=session, task_id=1, **options):
        request = Request("Be brief.", [UserMessage(text="Fix the discount."), *history], TOOLS)
        return calls.complete(lease, request, session=session, agent=agent, task_id=task_id, **options)

    return ask


@pytest.fixture
def run(project):
    """Starts a job in a session of its own that asks the model once. It tells what came of that."""
    outcomes = {}

    def work(lease):
        session = Session.objects.get(pk=lease.subject)
        request = Request("", [UserMessage(text="Hello?")], [])
        outcomes[session.pk] = calls.complete(lease, request, session=session, agent=None, task_id=session.pk)

    class Run:
        def __init__(self):
            self.session = sessions.create(Session.Kind.TASK, "A task", project.workspace_id, project)
            self.again()

        def again(self):
            outcomes.pop(self.session.pk, None)
            self.job = schedule.start("ask", self.session.pk, self.session.pk)

        @property
        def outcome(self):
            return outcomes.get(self.session.pk)

        @property
        def waiting_for(self):
            return Job.objects.get(pk=self.job.pk).waiting_for

        @property
        def events(self):
            return list(self.session.events.order_by("seq").values_list("type", flat=True))

    leases.JobKind("ask", "agents", work, outcomes.__setitem__)
    yield Run
    del leases.KINDS["ask"]
