"""Uploading from a page, and serving attachments so that none can run as a page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_POST, require_safe

from apps.accounts.authentication import person
from apps.accounts.models import User
from apps.core.refusals import Refusal
from apps.timeline import attachments
from apps.timeline.models import Attachment


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    if not (sent := request.FILES.get("file")):
        raise Refusal("No file came with the request. Choose one.", "file")
    file = attachments.upload(person(request), sent.name or "", sent)
    return render(request, "timeline/attachments/_file.html", {"file": file, "unsent": True}, status=201)


def as_download(user: User, pk: int) -> HttpResponse:
    """Serves an attachment so that a browser saves it, whatever its name or content."""
    attachment = get_object_or_404(Attachment.objects.visible_to(user), pk=pk)
    headers = {
        "Content-Disposition": content_disposition_header(True, attachment.name),
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return HttpResponse(attachment.content, "application/octet-stream", headers=headers)


@require_safe
def download(request: HttpRequest, pk: int) -> HttpResponse:
    return as_download(person(request), pk)


@require_safe
@cache_control(private=True, max_age=3600)
def picture(request: HttpRequest, pk: int) -> HttpResponse:
    """Serves Brabo's own copy of an image, so that no uploaded byte is ever shown in a page."""
    attachment = get_object_or_404(Attachment.objects.visible_to(person(request)).exclude(picture_type=""), pk=pk)
    return HttpResponse(attachment.picture, attachment.picture_type)
