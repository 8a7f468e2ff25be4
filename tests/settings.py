"""Brabo's settings, on a data folder of this test process's own."""

import atexit
import gc
import os
import shutil
import tempfile

# Python's own threshold has it look for cycles thousands of times while modules load.
gc.set_threshold(50_000)
for name in list(os.environ):
    if name.startswith(("BRABO_", "DATABASE_URL", "REDIS_URL")) and not name.startswith("BRABO_TESTS_"):
        del os.environ[name]
os.environ["BRABO_HOME"] = tempfile.mkdtemp(prefix="brabo-tests-")
atexit.register(shutil.rmtree, os.environ["BRABO_HOME"], ignore_errors=True)
os.environ["BRABO_LOG_LEVEL"] = "warning"

from brabo.settings import *  # noqa: E402, F403

# Otherwise each test client lists every static file before its first request.
WHITENOISE_AUTOREFRESH = True
WHITENOISE_MAX_AGE = 3600
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
