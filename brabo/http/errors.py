"""Errors that arise outside any view: JSON under /api/, and the usual pages elsewhere."""

import sys

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import DisallowedHost
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt

from apps.core import disk
from apps.web.views import errors


def _is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


@login_not_required
@csrf_exempt
def unknown_route(request: HttpRequest) -> JsonResponse:
    """Answers 404, also in place of the redirect that adds a slash, which would turn a POST into a GET."""
    cure = "The routes are listed at /api/docs/." if request.path.endswith("/") else "Every route ends with a slash."
    return JsonResponse({"detail": f"There is no route {request.path}. {cure}"}, status=404)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not _is_api(request):
        return errors.bad_request(request, exception)
    wrong_host = "Brabo does not answer to this host name. Use the address that `brabo up` printed, or set BRABO_URL."
    detail = wrong_host if isinstance(exception, DisallowedHost) else f"The request is malformed: {exception}"
    return JsonResponse({"detail": detail}, status=400)


def _unavailable(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    if _is_api(request):
        return JsonResponse({"detail": detail}, status=status)
    return HttpResponse(render_to_string(f"{status}.html", {"detail": detail}), status=status)


def server_error(request: HttpRequest) -> HttpResponse:
    if cause := disk.explain(sys.exception()):
        return _unavailable(request, 507, f"{cause} Then try again.")
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        detail = "Brabo's database does not answer. Try again in a moment. If it lasts, `brabo doctor` says why."
        return _unavailable(request, 503, detail)
    if not _is_api(request):
        return defaults.server_error(request)
    return JsonResponse({"detail": "Brabo could not answer. logs/web.log in its data folder says why."}, status=500)
