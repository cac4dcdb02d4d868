"""Writing many rows without making model instances, which cost more than the writing."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, groupby
from typing import Any

from django.db import connection, models

from core.batches import batched
from ingestion.traces.encoding import to_json

Row = dict[str, Any]

ROWS_PER_STATEMENT = 256


def insert_rows(
    model: type[models.Model], rows: Sequence[Row], *, skip_conflicts: bool = False
) -> int:
    """Insert in the given order, and say how many went in. All rows have the same columns."""
    if not rows:
        return 0
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, rows[0]))})"
    values = _adapted(model, rows)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql" and not skip_conflicts:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)
            return int(cursor.rowcount)
        # Many rows to a statement: SQLite's driver gives up the GIL for each one that it runs,
        # and then waits for it again while holding the only write lock.
        one_row = f"({', '.join(['%s'] * len(rows[0]))})"
        on_conflict = "ON CONFLICT DO NOTHING" if skip_conflicts else ""
        inserted = 0
        for some in batched(values, ROWS_PER_STATEMENT):
            places = ", ".join([one_row] * len(some))
            statement = f"INSERT INTO {target} VALUES {places} {on_conflict}"  # noqa: S608
            cursor.execute(statement, list(chain.from_iterable(some)))
            inserted += cursor.rowcount
        return inserted


def update_rows(model: type[models.Model], rows: Sequence[Row]) -> None:
    """Each row begins with its `id`, which the caller has read in the tenant's scope."""
    quote = connection.ops.quote_name
    for (_, *columns), alike in groupby(rows, key=tuple):
        assignments = ", ".join(f"{quote(column)} = %s" for column in columns)
        statement = f"UPDATE {quote(model._meta.db_table)} SET {assignments} WHERE id = %s"  # noqa: S608
        values = [[*changes, row_id] for row_id, *changes in _adapted(model, list(alike))]
        with connection.cursor() as cursor:
            cursor.executemany(statement, values)


def _adapted(model: type[models.Model], rows: Sequence[Row]) -> list[list[Any]]:
    adapters = [
        (position, adapter)
        for position, column in enumerate(rows[0])
        if (adapter := _adapter_for(model._meta.get_field(column)))
    ]
    adapted = [list(row.values()) for row in rows]
    for values in adapted:
        for position, adapter in adapters:
            if values[position] is not None:
                values[position] = adapter(values[position])
    return adapted


def _adapter_for(field: Any) -> Callable[[Any], Any] | None:
    if isinstance(field, models.JSONField):
        return to_json
    if isinstance(field, models.DateTimeField):
        return lru_cache(maxsize=1)(connection.ops.adapt_datetimefield_value)
    if isinstance(field, models.UUIDField | models.ForeignKey):
        return lambda uuid: uuid.hex
    return None
