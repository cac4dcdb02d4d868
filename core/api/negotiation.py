from collections.abc import Iterable
from typing import Any

from rest_framework.metadata import BaseMetadata
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request


class IgnoreAcceptHeader(DefaultContentNegotiation):
    """Each route has one format, so asking an export for `text/csv` must not end in a 406."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


class OnlyAllowHeader(BaseMetadata):
    """OPTIONS lists a route's methods. The rest is for the OpenAPI document to say."""

    def determine_metadata(self, request: Request, view: Any) -> dict[str, Any]:
        return {}
