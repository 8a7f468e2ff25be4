"""Django settings. Everything that differs between instances comes from the environment or the data folder."""

import os
from datetime import timedelta
from typing import Any

import dj_database_url
import django_stubs_ext
from django.utils.functional import lazy

from apps.actions import admin_theme
from apps.core import logs, proxies
from apps.core.failures import InfraFailure
from brabo import ROOT, addresses
from brabo.home import BAD_DATABASE_URL, Home

django_stubs_ext.monkeypatch()
proxies.name_socks_version()


def _number(variable: str, default: int) -> int:
    given = os.environ.get(variable, "").strip() or str(default)
    if not given.isdecimal() or len(given) > 7:
        raise InfraFailure(f"{variable} must be a whole number, such as {default}, or unset.")
    return int(given)


_home = Home.current()
BRABO_HOME = _home.path
BRABO_OUTER_HOME = None  # `brabo check` works in a folder inside the data folder, and then names the outer one here.
BRABO_MACHINE = _home.machine
BRABO_POOLS = {"agents": 50, "git": 4, "suites": os.cpu_count() or 2, "previews": _number("BRABO_PREVIEWS", 3)}
BRABO_WORKER_ADDRESS = os.environ.get("BRABO_WORKER_ADDRESS", "").strip()
BRABO_WORKER_PATIENCE = timedelta(seconds=_number("BRABO_WORKER_PATIENCE", 300))
REDIS_URL = _home.redis_url

SECRET_KEY = logs.hide(_home.secret_key)
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
BRABO_URL = lazy(addresses.for_links, str)(_home)
BRABO_PREVIEW_DOMAIN = addresses.preview_domain()

if _public := addresses.public():
    ALLOWED_HOSTS.append(_public.host)
    CSRF_TRUSTED_ORIGINS = [str(_public)]
if _public and _public.scheme == "https":
    # uvicorn takes the scheme and the client's address from the X-Forwarded headers of a proxy that it trusts.
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _public.authority
    # Brabo's own commands and processes call these on loopback.
    SECURE_REDIRECT_EXEMPT = ["^api/v1/", "^healthz$", "^tour/model/"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # Entering browsers' preload list binds a whole domain for years, so it is for the domain's owner to ask.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]

_mail = addresses.mail()
EMAIL_HOST, EMAIL_PORT, EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = _mail.host, _mail.port, _mail.user, _mail.password
EMAIL_USE_SSL = _mail.encrypted_at_once
EMAIL_USE_TLS = bool(_mail.user) and not EMAIL_USE_SSL
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = _mail.sender

INSTALLED_APPS = [
    "unfold",
    "django.contrib.admin.apps.SimpleAdminConfig",  # Only the routes need the screens, so they load them.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "csp",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "apps.core",
    "apps.accounts",
    "apps.projects",
    "apps.timeline",
    "apps.actions",
    "apps.sandbox",
    "apps.repos",
    "apps.llm",
    "apps.environments",
    "apps.agents",
    "apps.mcp_servers",
    "apps.delivery",
    "apps.planning",
    "apps.autofix",
    "apps.notifications",
    "apps.previews",
    "apps.onboarding",
    "apps.oversight",
    "apps.insights",
    "apps.members",
    "apps.evaluation",
    "apps.web",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "brabo.http.static.StaticFiles",
    "csp.middleware.CSPMiddleware",
    "apps.actions.admin_theme.looser_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "apps.accounts.authentication.chosen_workspace",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "apps.web.middleware.PageMiddleware",
]

ROOT_URLCONF = "brabo.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ROOT / "static"]
WHITENOISE_USE_FINDERS = True

_pool_size = _number("BRABO_DATABASE_POOL", 20)
try:
    _database: dict[str, Any] = dict(dj_database_url.parse(_home.database_url, conn_health_checks=True))
except ValueError:
    raise InfraFailure(BAD_DATABASE_URL) from None
_database["OPTIONS"] = {
    "pool": _pool_size and {"min_size": 1, "max_size": _pool_size, "max_idle": 60},
    "options": "-c idle_in_transaction_session_timeout=10s",
    **_database.get("OPTIONS", {}),
}
DATABASES = {"default": _database | {"ENGINE": "apps.core.database"}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CHANNEL_LAYERS = {
    "default": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
}

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_RATE_LIMITS = {"login": "30/m/ip,10/5m/key", "single_sign_on": "30/m/ip", "send_test": "5/m/user"}
# It holds only those limits' counts. It is large, so that many names cannot push one name's count out.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 100_000}}}
BRABO_OIDC = addresses.identity_provider()
SOCIALACCOUNT_ADAPTER = "apps.members.oidc.Adapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
# Browsers share cookies between the ports of one host, and instances run side by side. The web servers behind one
# public address must agree on the names.
_instance = _public.port if _public else BRABO_MACHINE
SESSION_COOKIE_NAME = f"brabo-session-{_instance}"
CSRF_COOKIE_NAME = f"brabo-csrf-{_instance}"
DATA_UPLOAD_MAX_MEMORY_SIZE = 2_000_000
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}
UNFOLD = admin_theme.UNFOLD
TIME_ZONE = "UTC"
USE_I18N = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["apps.accounts.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": [
        "rest_framework.permissions.IsAuthenticated",
        "apps.core.request_fields.NoIgnoredFields",
    ],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "apps.core.rest.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "apps.core.rest.explain_refusal",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Brabo API",
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN` with every request. `brabo token` prints a token.",
    "VERSION": "1",
    # Some answers are Pydantic models, whose schemas are valid only from this version on.
    "OAS_VERSION": "3.1.0",
    "SERVE_AUTHENTICATION": [
        "apps.accounts.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    # Choices stay with their fields. The usual hook lifts them out, and each new `status` would need a name of its own.
    "POSTPROCESSING_HOOKS": [],
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

LOGGING = logs.configuration()
