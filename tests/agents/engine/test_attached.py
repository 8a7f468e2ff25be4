"""What agents get of a person's attachments."""

import shutil
from io import BytesIO

import pytest
from django.conf import settings
from django.db import connection

from apps.core.refusals import Refusal
from apps.delivery.commands import reviews, tasks
from apps.delivery.models import Task
from apps.llm.models import Model, Provider
from apps.llm.vendors import VENDORS
from apps.onboarding import adoption
from apps.planning import briefs, curation
from apps.planning.roles import inquiries
from apps.repos.mirror import Mirror
from apps.sandbox import backends
from apps.timeline import attachments, sessions
from tests.support.model import Reply, call, together
from tests.support.pictures import noise, screenshot
from tests.support.plans import PLAN
from tests.support.shop import APPROVE, DONE, FILES, FIX, TITLE, terminal
from tests.support.tinkerer import BLOCK
from tests.support.waiting import drain


@pytest.fixture
def adopted(owner, store):
    """With no test command, since no test here is about the suite."""
    return adoption.adopt(owner, str(store), test_command="")


@pytest.fixture
def upload(owner):
    return lambda name, content: attachments.upload(owner, name, BytesIO(content)).id


@pytest.fixture
def ask(owner, adopted, model, upload):
    """Asks a question with these images, and gives what the page then says of unseen ones."""

    def ask_about(*images, **figures):
        Model.objects.update(**{"sees_images": True, **figures})
        inquiry = inquiries.ask(owner, adopted, "What is wrong?", [upload("a.png", image) for image in images])
        drain()
        sessions.say(owner, inquiry.session, "And now?")
        drain()
        assert inquiries.answer_of(inquiry)
        return [event.sentence for event in inquiry.session.events.filter(type="images_unseen")]

    return ask_about


def images_in(seen):
    parts = [part for message in seen.messages if isinstance(message["content"], list) for part in message["content"]]
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


def test_dev_and_qa_see_images_and_read_files_that_stay_out_of_the_commit(owner, adopted, scripts, upload):
    Model.objects.update(sees_images=True)
    shot = upload("shot.png", screenshot())
    log = upload("../$(id) 'é'\n.log", b"It broke.\n" * 1_000_000)
    path = f"/tmp/attachments/{log}-.._id_é_.log"
    look = together(call("read_file", path=path, line_count=1), terminal(f"wc -c < {path}"))
    scripts.set(dev=[look, together(FIX, DONE)], qa=[look, APPROVE])
    task = tasks.create(owner, adopted, TITLE, attachments=[shot, log])
    drain()
    for role in ("dev", "qa"):
        first, last = scripts.seen(role)[0], scripts.seen(role)[-1]
        assert path in first.text and len(images_in(first)) == len(images_in(last)) == 1
        assert last.results[0].startswith("1\tIt broke.") and last.results[1].startswith("10000000")
    task = Task.objects.get()
    assert task.status == "ready_to_publish" and not task.session.events.filter(type="images_unseen").exists()
    assert set(Mirror.of(adopted.pk).paths(task.change.head)) == set(FILES)


@pytest.mark.parametrize("folder", ["/tmp/attachments", ".git/attachments"])
def test_a_file_that_comes_mid_run_is_readable_also_in_a_rebuilt_checkout(owner, start, scripts, upload, folder):
    backends.set_uncontained(owner, owner.memberships.get().workspace_id, folder.startswith(".git"))
    log = upload("build.log", b"It broke.\n")
    read = call("read_file", path=f"{folder}/{log}-build.log")

    def meanwhile(seen):
        sessions.say(owner, Task.objects.get().session, attachments=[log])
        connection.close()
        return call("read_file", path="README.md")

    work = start([meanwhile, read, BLOCK, read, BLOCK])
    shutil.rmtree(settings.BRABO_HOME / "checkouts")
    work.do(tasks.retry)
    last = scripts.seen("dev")[-1]
    assert f"- {folder}/{log}-build.log" in last.text
    assert last.results[1] == last.results[-1] == "1\tIt broke." and "checkout was lost" in last.text


def test_a_review_brings_its_files_and_a_refused_one_changes_nothing(owner, adopted, start, scripts, upload):
    work = start([together(FIX, DONE), BLOCK])
    with pytest.raises(Refusal):
        reviews.request_changes(owner, work.task, "See.", attachments=[0])
    with pytest.raises(Refusal):
        tasks.create(owner, adopted, "Another", attachments=[0])
    assert Task.objects.get().status == "ready_to_publish"
    work.do(reviews.request_changes, text="It is still wrong.", attachments=[upload("after.log", b"1")])
    text = scripts.seen("dev")[-1].text
    assert text.index("It is still wrong.") < text.index("-after.log")


def test_later_planners_and_the_tasks_of_a_brief_get_its_files(owner, adopted, planners, upload):
    planners.set(**PLAN)
    brief = briefs.submit(owner, adopted, "Let customers track their parcels.", [upload("rates.csv", b"1")])
    drain()
    briefs.mark_ready(owner, brief)
    drain()
    assert all(planners.seen(role)[0].text.count("-rates.csv") == 1 for role in ("creative", "product_owner"))
    curation.promote(owner, adopted, [brief.stories.first().title])
    assert Task.objects.first().session.events.get(type="files_attached").payload.files[0].name == "rates.csv"


def test_the_page_says_once_that_a_model_did_not_see_the_images(ask, model):
    [said] = ask(screenshot(), screenshot(), sees_images=False)
    assert "2 attached images were not seen" in said and "openai:scripted is not known to see images" in said
    assert not images_in(model.requests[0]) and "No image of this message is shown" in model.requests[0].text


def test_an_image_counts_by_its_tokens_and_the_newest_are_kept(ask, model):
    [said] = ask(*[screenshot()] * 4, noise(600), context_tokens=12_000)
    sent = images_in(model.requests[0])
    assert 1 < len(sent) < 5 and sent[-1].startswith("data:image/jpeg") and len(sent[-1]) > 12_000 * 4
    assert f"{5 - len(sent)} attached images were not seen" in said and "no room" in said


def test_images_stay_within_the_request_limit(ask, model):
    Provider.objects.update(kind="groq")
    assert ask(*[noise(440)] * 6, context_tokens=200_000)
    assert images_in(model.requests[0]) and model.requests[0].size < VENDORS["groq"].max_request_bytes


def test_a_request_that_is_refused_for_its_bytes_gives_up_images_and_not_the_task(ask, model):
    model.respond = lambda seen: Reply("Request too large", status=413) if seen.size > 500_000 else Reply("Fine.")
    [said] = ask(noise(300), noise(300), context_tokens=200_000)
    assert said.startswith("An attached image was not seen") and len(images_in(model.requests[-1])) == 1
