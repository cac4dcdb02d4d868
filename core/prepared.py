"""Queries whose SQL is compiled once, and which PostgreSQL plans once for each connection.

Each of the two takes several times as long as an indexed lookup does. That matters only on paths
that make dozens of them within a budget, such as submit plus next.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, TypeVar
from uuid import UUID, uuid4

from django.conf import settings
from django.db import connection, connections
from django.db.models import QuerySet
from django_scopes import get_scope, scope
from psycopg import RawCursor
from psycopg.sql import quote

Row = TypeVar("Row")
Value = UUID | str | datetime


class Prepared(Generic[Row]):
    """Decorates a function that returns a queryset. Calling it gives the rows.

    Positional arguments may only be compared with columns: the function sees stand-ins for them,
    and for the organization in scope. Keyword arguments may shape the query, which is compiled
    once for each combination. A list of any length but one gets an ordinary query.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Row]]) -> None:
        self._build = build
        self._compiled: dict[Hashable, _Compiled] = {}

    def __call__(self, *arguments: Value | list[UUID], **shape: Hashable) -> list[Row]:
        if any(isinstance(each, list) and len(each) != 1 for each in arguments):
            return list(self._build(*arguments, **shape))
        tenant = get_scope().get("organization") if get_scope().get("_enabled") else None
        key = (get_scope().get("_enabled"), tenant is None, *shape.items())
        if key not in self._compiled:
            self._compiled[key] = self._compile(arguments, shape, in_scope=tenant is not None)
        values = [each[0] if isinstance(each, list) else each for each in arguments]
        return self._compiled[key].rows([*values, tenant])

    def first(self, *arguments: Value, **shape: Hashable) -> Row | None:
        return next(iter(self(*arguments, **shape)), None)

    def _compile(
        self, arguments: Sequence[Any], shape: dict[str, Any], *, in_scope: bool
    ) -> "_Compiled":
        stand_ins, tenant = [_stand_in(each) for each in arguments], uuid4()
        given = (
            [stand_in] if isinstance(argument, list) else stand_in
            for argument, stand_in in zip(arguments, stand_ins, strict=True)
        )
        with scope(organization=tenant) if in_scope else nullcontext():
            return _Compiled(self._build(*given, **shape), [*stand_ins, tenant])


class _Compiled:
    def __init__(self, queryset: QuerySet, stand_ins: list[Value]) -> None:
        self._queryset = queryset
        self._compiler = queryset.query.chain().get_compiler(queryset.db)
        self._sql, self._parameters = self._compiler.as_sql()
        adapted = [_adapted(each) for each in stand_ins]
        # By a parameter's place, which of the values goes there.
        self._places = {
            place: adapted.index(parameter)
            for place, parameter in enumerate(self._parameters)
            if parameter in adapted
        }
        if set(range(len(stand_ins) - 1)) - set(self._places.values()):
            raise TypeError("An argument of a prepared query did not reach its SQL unchanged.")
        if connection.vendor == "postgresql":
            self._write_constants_in()
        columns = [column for column, *_ in self._compiler.select[: self._compiler.col_count]]
        self._converters = self._compiler.get_converters(columns)

    def _write_constants_in(self) -> None:
        """A plan that is kept can use a partial index only if it sees them."""
        used = sorted(set(self._places.values()))
        self._sql %= tuple(
            f"${used.index(self._places[place]) + 1}" if place in self._places else quote(parameter)
            for place, parameter in enumerate(self._parameters)
        )
        self._parameters, self._places = (None,) * len(used), dict(enumerate(used))

    def rows(self, values: list[Any]) -> list[Any]:
        parameters = list(self._parameters)
        for place, index in self._places.items():
            parameters[place] = _adapted(values[index])
        database = connections[self._queryset.db]
        with database.cursor() as cursor, _keeping_plans(cursor):
            cursor.execute(self._sql, parameters)
            if not (fetched := cursor.fetchall()):
                return []
        # Django still makes the rows, with a compiler that knows its answers.
        compiler: Any = copy(self._compiler)
        compiler.connection = database
        compiler.execute_sql = lambda *_, **__: [fetched]
        compiler.get_converters = lambda _: self._converters
        queryset: Any = self._queryset.all()
        queryset.query.get_compiler = lambda *_, **__: compiler
        return list(queryset)


@contextmanager
def _keeping_plans(cursor: Any) -> Iterator[None]:
    if cursor.db.vendor != "postgresql":
        yield
        return
    driver = cursor.db.connection
    # Django's own cursor writes the values in, so no statement would ever be seen twice.
    cursor.cursor = RawCursor(driver)
    # Left on, it would have psycopg hold on to the last hundred statements, however long.
    driver.prepare_threshold = 0 if settings.TRACEJURY_PREPARED_STATEMENTS else None
    try:
        yield
    finally:
        driver.prepare_threshold = None


def _stand_in(argument: Any) -> Value:
    if isinstance(argument, datetime):
        return datetime(2200, 1, 1, tzinfo=UTC) + timedelta(microseconds=uuid4().int % 10**15)
    return str(uuid4()) if isinstance(argument, str) else uuid4()


def _adapted(value: Value) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    if isinstance(value, UUID) and not connection.features.has_native_uuid_field:
        return value.hex
    return value
