"""What a <form data-selection> sends: its ticked rows, or `every_match` but the unticked ones."""

from uuid import UUID

from django.core.exceptions import ValidationError
from django.http import QueryDict


def ticked(data: QueryDict, noun: str) -> list[UUID]:
    return _ids(data.getlist("selected"), noun)


def unticked(data: QueryDict, noun: str) -> list[UUID]:
    return _ids(data.getlist("unselected"), noun)


def _ids(values: list[str], noun: str) -> list[UUID]:
    try:
        return [UUID(each) for each in values]
    except ValueError:
        raise ValidationError(f"The selection holds something that is no {noun}.") from None
