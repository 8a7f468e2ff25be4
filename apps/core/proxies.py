"""The machine's own proxy, as its variables name it."""

import os


def name_socks_version() -> None:
    """Rewrites `socks://`, which desktops export and HTTP libraries refuse, as the SOCKS5 that it stands for."""
    for name, value in os.environ.items():
        if name.lower() in ("all_proxy", "http_proxy", "https_proxy") and value.startswith("socks://"):
            os.environ[name] = value.replace("socks", "socks5h", 1)
