"""A crash, a hang or bytes that are not the protocol block the task, say why, and lose no file."""

from apps.agents import workers
from apps.agents.outside import connection, process, turn
from apps.core import conda, npm
from apps.core.failures import InfraFailure
from apps.delivery.commands import tasks
from apps.onboarding import adoption
from apps.repos.mirror import Mirror
from tests.support.acp import misbehave
from tests.support.model import Reply, together
from tests.support.shop import DONE, terminal, write
from tests.support.waiting import drain


def test_each_fault_blocks_with_the_last_output_and_retry_goes_on(hire, monkeypatch):
    monkeypatch.setattr(connection, "LONGEST_LINE", 1 << 20)
    crash = "print('No heap for', os.environ['BRABO_MODEL_KEY'], file=sys.stderr); os._exit(7)"
    faults = {
        "sent something that is not the Agent Client Protocol": ("print('Welcome!\\0'); requests.get()", "Welcome!␀"),
        "not the Agent Client Protocol": ("print('x' * 2**21); requests.get()", "[A line of more than 1 MiB]"),
        "gave up": ("open('/no/such/file')", "It printed nothing."),
        "hung": ("print('Stuck.', file=sys.stderr)\nwhile not threading.Event().wait(.1): say('.')", "Stuck."),
    }
    work = hire(
        [together(write("KEPT", "x"), misbehave(crash)), *(misbehave(code) for code, _ in faults.values()), DONE]
    )
    assert work.failure == (
        "infra",
        "The custom worker ended unexpectedly (exit 7). Its files are kept, and Retry starts it again. "
        "Its last output:\n\nNo heap for [token]",
    )
    assert "KEPT" in Mirror.of(work.task.project_id).paths(work.task.checkout.snapshot)

    for what, (_, output) in faults.items():
        with monkeypatch.context() as patched:
            patched.setattr(turn, "IDLE_SECONDS", 0.5 if what == "hung" else 600)
            work.do(tasks.retry)
        assert work.failure[0] == "infra" and what in work.failure[1] and work.failure[1].endswith(output)

    tasks.retry(work.owner, work.task)
    drain(until=lambda: work.round)
    assert "KEPT" in Mirror.of(work.task.project_id).paths(work.round.commit)


def test_a_command_that_is_no_agent_says_so(hire, owner, adopted, monkeypatch):
    work = hire(worker_command="no-such-agent --acp")
    assert "(exit 127)" in work.failure[1] and work.failure[1].endswith("no-such-agent: command not found")

    monkeypatch.setattr(process, "START_SECONDS", 0.2)
    adoption.configure(owner, adopted, worker_command="cat > /dev/null")
    work.do(tasks.retry)
    assert "did not answer within 0.2 s" in work.failure[1]


def test_a_request_that_the_provider_rejects_is_no_hand_in(hire):
    work = hire([Reply("The tool schema is invalid.", status=400)])
    assert work.failure[0] == "model" and "The tool schema is invalid." in work.failure[1]


def test_a_hand_in_that_is_refused_again_and_again_blocks_with_the_cause(hire, scripts):
    work = hire([terminal("git init -q inner && touch inner/a"), *[Reply("It is done.")] * 4])
    assert work.failure[0] == "model" and "3 times for one cause" in work.failure[1] and "inner/.git" in work.failure[1]
    assert len(scripts.seen("dev")) == 4


def test_a_worker_that_cannot_be_installed_says_why_and_what_to_do(hire, monkeypatch):
    def offline(*unused):
        raise InfraFailure("Could not install opencode from npm: the registry does not answer")

    monkeypatch.setattr(conda, "is_installed", lambda specs: specs != workers.WORKERS["opencode"].packages)
    monkeypatch.setattr(npm, "ensure", offline)
    work = hire(worker="opencode")
    assert work.failure[0] == "infra" and "does not answer. Check that this machine" in work.failure[1]
    assert "@1.19.5 from npm" in work.events("worker_installing")[0].part
