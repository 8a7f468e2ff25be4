import pytest

from apps.llm import editing
from apps.llm.calling import calls
from apps.llm.messages import UserMessage
from apps.llm.models import Model, Provider
from apps.llm.providers import connections, listings
from tests.support.ollama import Ollama

LONG = UserMessage(text="Mind the rounding. " * 1500)


@pytest.fixture
def ollama(scripted, workspace):
    with Ollama(scripted) as server:
        connections.connect(workspace.pk, connections.read("ollama", server.url, ""), "coder")
        yield server
        assert not server.truncated


def test_a_request_past_the_loaded_size_is_not_sent_until_ollama_has_more(ollama, ask):
    assert listings.refresh_at_start() == []
    ollama.loaded = 262_144  # By another program, whose size does not last.
    with pytest.raises(calls.ContextFull, match=r"gives coder 4,096 tokens.*OLLAMA_CONTEXT_LENGTH"):
        ask(LONG)
    ollama.context = 64_000
    assert ask(LONG).text and Model.objects.get(name="coder").context_tokens == 64_000


def test_digits_are_not_taken_for_prose(ollama, ask):
    with pytest.raises(calls.ContextFull):
        ask(UserMessage(text="1234567890" * 450))


def test_a_typed_size_cannot_pass_the_loaded_one(ollama, ask, owner):
    editing.describe(owner, Model.objects.get(), context_tokens="64k")
    with pytest.raises(calls.ContextFull, match="4,096"):
        ask(LONG)
    assert Model.objects.get().context_tokens == 64_000


def test_an_old_ollama_has_its_small_default_until_a_size_is_typed(ollama, ask, owner):
    ollama.tells_size, ollama.context = False, 64_000
    with pytest.raises(calls.ContextFull, match="4,096"):
        ask(LONG)
    editing.describe(owner, Model.objects.get(), context_tokens="64k")
    assert ask(LONG).text


def test_ollama_is_known_by_its_port_too():
    assert Provider(kind="openai", url="http://gpu.invalid:11434/v1").is_ollama
    assert not Provider(kind="openai", url="http://gpu.invalid:8080/v1").is_ollama
