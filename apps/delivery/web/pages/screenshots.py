"""Serves a screenshot to the members of its project's workspace."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from apps.accounts.authentication import person
from apps.delivery.models.checks import Shot
from apps.projects.models import Project


@require_safe
@cache_control(private=True, max_age=3600)
def picture(request: HttpRequest, pk: int) -> HttpResponse:
    visible = Shot.objects.filter(look__project__in=Project.objects.visible_to(person(request)))
    shot = get_object_or_404(visible.exclude(picture_type=""), pk=pk)
    return HttpResponse(bytes(shot.picture), content_type=shot.picture_type)
