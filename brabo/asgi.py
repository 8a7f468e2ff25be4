"""The web server's entry point."""

from channels.routing import ProtocolTypeRouter
from django.core.handlers.asgi import ASGIHandler

from brabo import boot
from brabo.http.body_limit import limited

boot.load_django()

with boot.loading():
    import brabo.urls  # noqa: F401  The first request would wait for them.
    from apps.previews.gateway import routing
    from apps.timeline import sockets

application = routing.beside(ProtocolTypeRouter({"http": limited(ASGIHandler()), "websocket": sockets.application}))
