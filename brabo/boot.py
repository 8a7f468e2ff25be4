"""Loading Django with Brabo's settings, whichever project the person's shell is set up for."""

import gc
import os


def load_django(*, pooled: bool = True) -> None:
    """Loads Django once. A short command does without the connection pool, whose threads would delay its exit."""
    import django
    from django.apps import apps

    if not apps.ready:
        os.environ["DJANGO_SETTINGS_MODULE"] = "brabo.settings"
        if not pooled:
            os.environ["BRABO_DATABASE_POOL"] = "0"
        # What is loaded now stays for good, so searching it for garbage, now or later, would find none.
        gc.set_threshold(20_000)
        django.setup()
        gc.freeze()
