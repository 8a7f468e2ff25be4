"""Static files, straight from the installed packages."""

import re
from collections.abc import AsyncIterator, Iterable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import conditional_page, require_safe
from whitenoise.middleware import WhiteNoiseMiddleware

from brabo import ROOT

STYLES = ROOT / "static/css"


async def _chunks(content: Iterable[bytes]) -> AsyncIterator[bytes]:
    for chunk in content:
        yield chunk


@require_safe
@conditional_page
def _styles(request: HttpRequest, max_age: int) -> HttpResponse:
    """Every page's style sheet with its imports filled in, which saves a browser some twenty requests."""
    listing = (STYLES / "brabo.css").read_bytes()
    whole = re.sub(rb'@import url\("(.+)"\);', lambda found: (STYLES / found[1].decode()).read_bytes(), listing)
    return HttpResponse(whole, "text/css; charset=utf-8", headers={"Cache-Control": f"max-age={max_age}, public"})


class StaticFiles(WhiteNoiseMiddleware):  # type: ignore[misc]
    """WhiteNoise streams synchronously, which Django warns about under ASGI."""

    def __call__(self, request: HttpRequest) -> Any:
        is_styles = request.path == f"{self.static_prefix}css/brabo.css"
        return _styles(request, self.max_age) if is_styles else super().__call__(request)

    @staticmethod
    def serve(static_file: Any, request: HttpRequest) -> Any:
        response = WhiteNoiseMiddleware.serve(static_file, request)
        if hasattr(request, "scope"):
            response.streaming_content = _chunks(response.streaming_content)
        return response
