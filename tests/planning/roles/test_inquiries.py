import re

import pytest
from django.urls import reverse

from apps.actions.models import Action
from apps.core.refusals import Conflict
from apps.core.templatetags.text import markdown
from apps.environments import configuring
from apps.onboarding import adoption
from apps.planning.roles import inquiries
from apps.repos.mirror import Mirror
from apps.timeline import sessions
from apps.web.code import links
from tests.support.model import Reply, call
from tests.support.shop import terminal
from tests.support.waiting import drain


def test_a_question_is_answered_with_no_card_and_can_become_a_task(owner, adopted, planners, client_of):
    adoption.configure(owner, adopted, autonomy="supervised")
    answers = [Reply(text="It is flat: `store/shipping.py:5`."), Reply(text="Multiply it.")]
    planners.set(analyst=[terminal("ls"), call("search_workspace", query="RATE"), *answers])
    inquiry = inquiries.ask(owner, adopted, "How is shipping charged?")
    drain()
    refused, found = planners.seen("analyst")[-1].results
    assert "approval" in refused and "store/shipping.py" in found and not Action.objects.exists()
    assert inquiries.answer_of(inquiry) == answers[0].text
    sessions.say(owner, inquiry.session, "What should change?")
    with pytest.raises(Conflict, match="no answer yet"):
        inquiries.make_task(owner, inquiry, "Too soon")
    drain()
    task = inquiries.make_task(owner, inquiry, "Charge per parcel")
    assert task.description == (
        f"## Question\n\nHow is shipping charged?\n\n## Answer\n\n{answers[0].text}\n\n"
        "## Follow-up\n\nWhat should change?\n\n## Answer\n\nMultiply it."
    )
    client, asked = client_of(owner), reverse("inquiry", args=[inquiry.pk])
    assert f'href="{task.get_absolute_url()}"' in client.get(asked).text
    assert f'href="{asked}"' in client.get(task.get_absolute_url()).text


def test_a_citation_is_linked_however_it_is_written(adopted):
    mirror = Mirror.of(adopted.pk)
    mirror.fetch()
    commit = mirror.tip("main")

    def linked(text):
        return re.findall(r'path=([^"]*)">(.*?)</a>', links.cite(markdown(text), adopted.pk, commit))

    for said in ("store/shipping.py:5", "./store/shipping.py:5-7", "store/shipping.py#L5", "store/shipping.py, line 5"):
        assert linked(f"See ({said}). Or **{said}**.") == [("store/shipping.py#L5", said)] * 2
    assert linked("[here](store/shipping.py#L5), [README.md:1](README.md:1) and README.md.") == [
        ("store/shipping.py#L5", "here"),
        ("README.md#L1", "README.md:1"),
        ("README.md", "README.md"),
    ]
    assert not linked('No gone.py:5, [README.md](https://example.com "</a> README.md:1")\n\n    README.md:1')


def test_a_question_gets_no_set_up_and_no_way_out_which_could_wait_for_a_host(owner, adopted, planners):
    configuring.configure(owner, adopted, set_up_command="true")
    planners.set(analyst=[terminal("echo proxy=$HTTP_PROXY"), Reply(text="It is flat.")])
    inquiry = inquiries.ask(owner, adopted, "How is shipping charged?")
    drain()
    assert inquiries.answer_of(inquiry) == "It is flat." and "proxy=\n" in planners.seen("analyst")[-1].results[0]
    assert not inquiry.session.events.filter(type="set_up_began").exists()
