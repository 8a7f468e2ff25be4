"""Settings for a command that only issues a token. The other apps would take most of its time to load."""

from brabo.settings import *  # noqa: F403

INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "apps.accounts"]
