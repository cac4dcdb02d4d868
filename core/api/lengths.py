"""DRF checks every element of a list before its length, which for a million takes minutes."""

from collections.abc import Iterable
from typing import Any

from rest_framework.exceptions import ErrorDetail, ValidationError
from rest_framework.serializers import DictField, Field, ListField, ListSerializer, Serializer

# For a list or a mapping that names no limit of its own.
MOST_ELEMENTS = 150_000
_CONTAINERS = (ListField, ListSerializer, DictField)


def refuse_long_lists(serializer: Field, data: Any) -> None:
    if fault := _first_fault(serializer, data):
        raise ValidationError(fault)


def _first_fault(field: Field, data: Any) -> Any:
    inner: Iterable[tuple[Any, Field, Any]]
    if isinstance(field, Serializer) and isinstance(data, dict):
        inner = ((name, each, data.get(name)) for name, each in field.fields.items())
    elif isinstance(field, _CONTAINERS) and isinstance(data, list | dict):
        if len(data) > (most := getattr(field, "max_length", None) or MOST_ELEMENTS):
            message = f"Ensure this field has no more than {most} elements."
            return [ErrorDetail(message, code="max_length")]
        pairs: Iterable[Any] = data.items() if isinstance(data, dict) else enumerate(data)
        inner = ((key, field.child, value) for key, value in pairs if field.child)
    else:
        return None
    for key, child, value in inner:
        if isinstance(value, list | dict) and (fault := _first_fault(child, value)):
            return {key: fault}
    return None
