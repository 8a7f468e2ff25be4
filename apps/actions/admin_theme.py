"""The admin's look, navigation and content security policy. Settings import this, so it imports no model."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse

Handler = Callable[[HttpRequest], HttpResponseBase]

# Unfold's Alpine.js evaluates its attributes, and its colours are an inline style. Inline scripts stay forbidden.
LOOSER_POLICY = {
    "script-src": ["'self'", "'unsafe-eval'"],
    "style-src": ["'self'", "'unsafe-inline'"],
    "img-src": ["'self'", "data:"],
}
INDIGO = {50: 97, 100: 94, 200: 89, 300: 82, 400: 75, 500: 68, 600: 52, 700: 46, 800: 40, 900: 34, 950: 26}


def looser_policy(get_response: Handler) -> Handler:
    """Middleware, to be listed after django-csp's."""
    from csp.decorators import csp_update  # It reads the settings.

    loosened: Handler = csp_update(LOOSER_POLICY)(get_response)
    return lambda request: (loosened if request.path.startswith("/admin/") else get_response)(request)


def _audit_screens(request: HttpRequest) -> list[dict[str, Any]]:
    from django.contrib import admin

    models = [model for app in admin.site.get_app_list(request) for model in app["models"]]
    return [
        {"title": model["name"], "icon": "table_rows", "link": model["admin_url"]}
        for model in sorted(models, key=lambda model: str(model["name"]))
        if model["object_name"] != "Action"
    ]


def _is_an_owner(request: HttpRequest) -> bool:
    from apps.accounts import access, authentication

    return access.is_an_owner(authentication.person(request))


def navigation(request: HttpRequest) -> list[dict[str, Any]]:
    queue = {"title": "Approval queue", "icon": "approval", "link": reverse("admin:actions_action_changelist")}
    elsewhere = [
        {"title": "Flower", "icon": "monitoring", "link": "/flower/", "permission": _is_an_owner},
        {"title": "Back to Brabo", "icon": "arrow_back", "link": "/", "active": False},
    ]
    return [
        {"items": [queue]},
        {"title": "Audit", "separator": True, "items": _audit_screens(request)},
        {"separator": True, "items": elsewhere},
    ]


UNFOLD = {
    "SITE_TITLE": "Brabo admin",
    "SITE_HEADER": "Brabo admin",
    "SITE_ICON": "/static/icon.svg",
    "SITE_FAVICONS": [{"rel": "icon", "href": "/static/icon.svg"}],
    "SHOW_HISTORY": False,
    "STYLES": ["/static/css/admin.css"],
    "COLORS": {
        "primary": {
            str(shade): f"oklch({lightness}% {min(0.19, (100 - lightness) * 0.005):.3f} 276)"
            for shade, lightness in INDIGO.items()
        }
    },
    "SIDEBAR": {"navigation": "apps.actions.admin_theme.navigation"},
}
