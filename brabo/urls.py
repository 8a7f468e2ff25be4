"""Every route: each app brings its pages in `urls.py` and its API in `api`, which a large app keeps in `web/`."""

from importlib.util import find_spec

from csp.decorators import csp_update
from django.conf import settings
from django.contrib import admin
from django.contrib.auth.decorators import login_required
from django.urls import URLResolver, include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularSwaggerSplitView

from apps.accounts.views import admin_sign_in
from brabo.http import errors, flower, health, schema


def _routes(module: str) -> list[URLResolver]:
    apps = [app for app in settings.INSTALLED_APPS if app.startswith("apps.")]
    names = [f"{app}.web.{module}" if find_spec(f"{app}.web") else f"{app}.{module}" for app in apps]
    return [path("", include(name)) for name in names if find_spec(name)]


admin.autodiscover()
_swagger_policy = csp_update({"style-src": ["'self'", "'unsafe-inline'"], "img-src": ["'self'", "data:"]})

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("api/v1/schema/", schema.Schema.as_view(), name="schema"),
    path("api/v1/", include((_routes("api"), "api"))),
    path("api/docs/", login_required(_swagger_policy(SpectacularSwaggerSplitView.as_view())), name="api-docs"),
    re_path(r"^api/(?!docs$)", errors.unknown_route),
    # The admin's own forms would be a second place to try passwords, and one with no limit.
    path("admin/login/", admin_sign_in),
    path("admin/password_change/", RedirectView.as_view(pattern_name="account-settings")),
    path("admin/", admin.site.urls),
    re_path(r"^flower/", flower.flower, name="flower"),
    *_routes("urls"),
]
handler400 = errors.bad_request
handler403 = "apps.web.views.errors.forbidden"
handler404 = "apps.web.views.errors.not_found"
handler500 = errors.server_error
