"""The OpenAPI document, and what all its operations have in common."""

from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import Direction
from rest_framework.serializers import ModelSerializer

from core.api.errors import ErrorsSerializer

_RETRY_AFTER = {"description": "Seconds to wait.", "schema": {"type": "integer"}}
_FAILURES: dict[str, dict[str, Any]] = {
    "429": {"description": "Too many requests.", "headers": {"Retry-After": _RETRY_AFTER}},
    "4XX": {"description": "Refused. What you may not see answers 404."},
    "5XX": {"description": "The fault is the server's."},
}


class Schema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            errors = self.resolve_serializer(ErrorsSerializer, "response").ref
            body = {"content": {"application/json": {"schema": errors}}}
            operation["responses"] |= {status: each | body for status, each in _FAILURES.items()}
        return operation

    def get_operation_id(self) -> str:
        """The path and the action. Client generators make it a function's name."""
        return super().get_operation_id().replace(".", "_")

    def _map_serializer_field(self, *args: Any, **kwargs: Any) -> Any:
        schema = super()._map_serializer_field(*args, **kwargs)
        # Any JSON includes null, which as "one of anything and null" would match twice and fail.
        if schema and schema.get("oneOf") == [{}, {"type": "null"}]:
            del schema["oneOf"]
        return schema

    def _map_basic_serializer(self, serializer: Any, direction: Direction) -> Any:
        schema = super()._map_basic_serializer(serializer, direction)
        if direction == "response" and isinstance(serializer, ModelSerializer):
            # A column with a default may be left out of a request, but is in every reply.
            schema["required"] = sorted(schema["properties"])
        return schema


def file_responses(*media_types: str) -> dict[tuple[int, str], OpenApiTypes]:
    """The `responses` of a download."""
    bare = (each.partition(";")[0] for each in media_types)
    return {(200, each): _content_of(each) for each in bare}


def _content_of(media_type: str) -> OpenApiTypes:
    if media_type == "application/json":
        return OpenApiTypes.ANY
    # A generated client decodes text, and then fails if it was promised bytes.
    return OpenApiTypes.STR if media_type.startswith("text/") else OpenApiTypes.BINARY


@cache
def openapi_document() -> dict[str, Any]:
    """Made once: it takes seconds, and anyone may ask for it."""
    document: dict[str, Any] = SchemaGenerator().get_schema(public=True)
    return document
