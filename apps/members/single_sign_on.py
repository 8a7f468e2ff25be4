"""The two routes of OpenID Connect. They load django-allauth's client on first use, so no process starts slower."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST


def _require_a_provider() -> None:
    if not settings.BRABO_OIDC:
        raise Http404


@login_not_required
@require_POST
def start(request: HttpRequest) -> HttpResponse:
    _require_a_provider()
    from apps.members import oidc

    return oidc.start(request)


@login_not_required
@never_cache
@require_GET
def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    _require_a_provider()
    from allauth.socialaccount.providers.openid_connect import views

    response: HttpResponse = views.callback(request, provider_id)
    return response
