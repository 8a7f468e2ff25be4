"""The API's OpenAPI description."""

from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.request import Request
from rest_framework.response import Response


class Schema(SpectacularJSONAPIView):
    """It is the same for everyone, and takes seconds to work out, so each process does that once."""

    schema = None

    def get(self, request: Request, *arguments: Any, **named: Any) -> Response:
        return Response(_description(), headers={"Content-Disposition": 'inline; filename="Brabo API.json"'})


@cache
def _description() -> Any:
    generator: Any = SchemaGenerator()  # type: ignore[no-untyped-call]
    return generator.get_schema(public=True)
