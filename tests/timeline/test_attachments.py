"""Uploading, attaching, downloading and pruning."""

import http.client
from datetime import timedelta
from io import BytesIO
from urllib.parse import urlsplit

import httpx2
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone
from PIL import ExifTags, Image

from apps.accounts import tokens
from apps.accounts.models import MemberRole, Token, User
from apps.core.refusals import Forbidden, Refusal
from apps.timeline import attachments, pictures, sessions
from apps.timeline.attachment_limits import MOST_BYTES, MOST_FILES
from apps.timeline.models import Attachment, Event
from tests.support.pictures import noise, saved, screenshot


def upload(user, name="build.log", content=b"It broke.\n"):
    return attachments.upload(user, name, BytesIO(content)).id


def copy_of(content):
    return Image.open(BytesIO(pictures.picture_of(content).data))


def test_a_file_goes_with_a_message_and_comes_back_unchanged(api, session):
    sent = api.post("/api/v1/attachments/", {"file": SimpleUploadedFile("é 1.txt", screenshot())}, format="multipart")
    file = sent.json()
    assert (sent.status_code, file["name"], file["is_image"]) == (201, "é 1.txt", True)
    api.post(f"/api/v1/sessions/{session.pk}/messages/", {"text": "See.", "attachments": [file["id"]] * 2})
    said, attached = api.get(f"/api/v1/sessions/{session.pk}/events/").json()["results"]
    assert (said["type"], attached["payload"]["files"]) == ("person_message", [file])
    assert api.get(f"/api/v1/attachments/{file['id']}/").content == screenshot()


def test_files_need_no_words_but_a_message_needs_one_or_the_other(owner, session):
    assert sessions.say(owner, session, attachments=[upload(owner)]).sentence.endswith("attached build.log.")
    with pytest.raises(Refusal, match="blank"):
        sessions.say(owner, session)


def test_a_refused_attachment_takes_its_message_with_it(owner, member, session):
    own, foreign = upload(owner), upload(member(MemberRole.DEVELOPER))
    for wrong in (foreign, 0, 10**30, "x", "²"):
        with pytest.raises(Refusal, match="attach the file again"):
            sessions.say(owner, session, "See.", attachments=[own, wrong])
    many = [upload(owner) for _ in range(MOST_FILES)]
    with pytest.raises(Refusal, match="At most 10 files"):
        sessions.say(owner, session, "See.", attachments=[own, *many])
    assert not session.events.exists() and not Attachment.objects.exclude(workspace=None).exists()
    assert len(sessions.say(owner, session, attachments=many).payload.files) == MOST_FILES


def test_an_empty_file_and_a_viewer_are_refused(owner, member):
    with pytest.raises(Refusal, match="is empty"):
        upload(owner, content=b"")
    with pytest.raises(Forbidden):
        upload(member(MemberRole.VIEWER))


def test_only_members_download_and_nothing_runs_as_a_page(client, owner, member, session):
    pk = upload(owner, "a.svg", b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>')
    address = f"/attachments/{pk}/"
    assert client.get(address).status_code == 302
    client.force_login(member(MemberRole.VIEWER))
    assert client.get(address).status_code == 404
    sessions.say(owner, session, attachments=[pk])
    headers = client.get(address).headers
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == ("application/octet-stream", "nosniff")
    assert headers["Content-Disposition"] == 'attachment; filename="a.svg"'
    assert "sandbox" in headers["Content-Security-Policy"]
    assert client.get(f"{address}picture/").status_code == 404
    client.force_login(User.objects.create_user("outsider"))
    assert client.get(address).status_code == 404


def test_only_old_unused_uploads_are_pruned(owner, session):
    used, _ = upload(owner), upload(owner)
    sessions.say(owner, session, attachments=[used])
    Attachment.objects.update(created_at=timezone.now() - timedelta(days=8))
    recent = upload(owner)
    attachments.prune()
    assert set(Attachment.objects.values_list("pk", flat=True)) == {used, recent}


def test_the_server_takes_ten_megabytes_and_no_more(site, owner):
    headers = {"Authorization": f"Bearer {tokens.issue(owner, Token.Purpose.API)}"}
    with httpx2.Client(base_url=f"{site}/api/v1/", headers=headers, trust_env=False, timeout=60) as server:
        sizes = (MOST_BYTES, MOST_BYTES + 1, MOST_BYTES + 100_000)
        replies = [server.post("attachments/", files={"file": ("a.log", b"x" * size)}) for size in sizes]
    assert [reply.status_code for reply in replies] == [201, 400, 413]
    assert all("limit of 10 MB" in reply.text for reply in replies[1:])


@pytest.mark.parametrize("path", ["/attachments/", "/api/v1/attachments/"])
def test_a_signed_out_upload_is_refused_before_it_has_arrived(site, path):
    server = http.client.HTTPConnection(urlsplit(site).netloc, timeout=30)
    server.request("POST", path, headers={"Content-Length": "9000000", "Authorization": "Bearer expired"})
    assert server.getresponse().status == 401
    server.close()


def test_a_photograph_is_turned_upright_made_small_and_loses_its_metadata():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    copy = copy_of(saved(Image.new("CMYK", (4000, 2000)), "JPEG", exif=exif))
    assert (copy.size, copy.mode, dict(copy.getexif())) == ((750, 1500), "RGB", {})
    assert pictures.picture_of(noise(600)).media_type == "image/jpeg"


@pytest.mark.parametrize(
    ("mode", "colour", "format", "seen"),
    [
        ("RGBA", (0, 0, 0, 0), "PNG", (255, 255, 255)),
        ("I;16", 0x8000, "PNG", (128, 128, 128)),
        ("L", 9, "GIF", (9, 9, 9)),
        ("RGB", "red", "BMP", (255, 0, 0)),
    ],
)
def test_an_image_keeps_its_look_in_a_format_that_providers_take(mode, colour, format, seen):
    copy = copy_of(saved(Image.new(mode, (3000, 1), colour), format))
    assert (copy.format, copy.size, copy.getpixel((0, 0))) == ("PNG", (1568, 1), seen)


def test_a_broken_or_enormous_image_is_just_a_file():
    assert pictures.picture_of(noise(50)[:-2000]) is None
    assert pictures.picture_of(saved(Image.new("1", (8000, 8000)))) is None


def test_briefs_and_questions_take_files_in_pages_and_through_the_api(client, api, owner, adopted):
    client.force_login(owner)
    body = {"title": "See", "text": "See.", "question": "Why?", "attachments": [upload(owner)]}
    for page in ("brief-new", "inquiry-new"):
        client.post(reverse(page, args=[adopted.pk]), body)
    for route, words in (("tasks", "title"), ("inquiries", "question"), ("briefs", "text")):
        taken = {name: body[name] for name in (words, "attachments")}
        made = api.post(f"/api/v1/projects/{adopted.pk}/{route}/", taken).json()
    api.post(f"/api/v1/briefs/{made['id']}/messages/", {"attachments": body["attachments"]})
    kinds = Event.objects.filter(type="files_attached").order_by("pk").values_list("session__kind", flat=True)
    assert list(kinds) == ["brief", "ask", "task", "ask", "brief", "brief"]
