"""Loading Django with Brabo's settings, whichever project the person's shell is set up for."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """What is loaded inside stays for good, so searching it for garbage, now or later, would find next to none."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def load_django(*, pooled: bool = True, settings: str = "brabo.settings") -> None:
    """Loads Django once. A short command does without the connection pool, whose threads would delay its exit."""
    import django
    from django.apps import apps

    if not apps.ready:
        os.environ["DJANGO_SETTINGS_MODULE"] = settings
        if not pooled:
            os.environ["BRABO_DATABASE_POOL"] = "0"
        gc.set_threshold(20_000)
        with loading():
            django.setup()
