from apps.delivery.commands import tasks
from apps.llm.providers import connections
from tests.support.model import call
from tests.support.ollama import Ollama
from tests.support.waiting import drain


def test_a_task_too_large_for_ollama_says_so_and_goes_on_once_it_has_more(start, scripts, scripted, workspace):
    with Ollama(scripted) as ollama:
        work = start([call("report_blocked", reason="That is all.")], go=False)
        connections.connect(workspace.pk, connections.read("ollama", ollama.url, ""), "coder")
        drain()
        origin, reason = work.failure
        assert origin == "model" and "do not fit" in reason and "4,096 tokens" in reason and not scripted.requests
        ollama.context = 64_000
        work.do(tasks.retry, work.task)
        assert "That is all." in work.failure[1] and not ollama.truncated
