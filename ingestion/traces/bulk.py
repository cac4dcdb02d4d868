"""Writing many rows without making model instances, which cost more than the writing."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

from django.db import connection, models

from core.batches import batched
from ingestion.traces.encoding import to_json

# Column to value, as the database takes it: see `adapt`.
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
    values = map(dict.values, rows)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql" and not skip_conflicts:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in values:
                    copy.write_row([*row])
            return int(cursor.rowcount)
        # Past Django's cursor, which would rewrite each of the thousands of placeholders.
        on_sqlite = connection.vendor == "sqlite"
        driver, place = (connection.connection, "?") if on_sqlite else (cursor, "%s")
        one_row = f"({', '.join([place] * len(rows[0]))})"
        on_conflict = "ON CONFLICT DO NOTHING" if skip_conflicts else ""
        inserted = 0
        # Many rows to a statement: SQLite's driver gives up the GIL for each one that it runs,
        # and then waits for it again while holding the only write lock.
        for some in batched(values, ROWS_PER_STATEMENT):
            places = ", ".join([one_row] * len(some))
            statement = f"INSERT INTO {target} VALUES {places} {on_conflict}"  # noqa: S608
            inserted += driver.execute(statement, [*chain.from_iterable(some)]).rowcount
        return inserted


def update_rows(model: type[models.Model], rows: Sequence[Row]) -> None:
    """Each row begins with its `id`, which the caller has read in the tenant's scope."""
    quote = connection.ops.quote_name
    for (_, *columns), alike in groupby(rows, key=tuple):
        assignments = ", ".join(f"{quote(column)} = %s" for column in columns)
        statement = f"UPDATE {quote(model._meta.db_table)} SET {assignments} WHERE id = %s"  # noqa: S608
        values = [[*changes, row_id] for row_id, *changes in map(dict.values, alike)]
        with connection.cursor() as cursor:
            cursor.executemany(statement, values)


def adapt(model: type[models.Model], values: dict[str, Any]) -> Row:
    row = dict(values)
    for column, adapter in _adapters(model).items():
        if row.get(column) is not None:
            row[column] = adapter(row[column])
    return row


@cache
def _adapters(model: type[models.Model]) -> dict[str, Callable[[Any], str]]:
    adapters: dict[str, Callable[[Any], str]] = {}
    for field in model._meta.fields:
        if isinstance(field, models.JSONField):
            adapters[field.attname] = to_json
        elif isinstance(field, models.DateTimeField):
            adapters[field.attname] = _utc_text
        elif isinstance(field, models.UUIDField | models.ForeignKey):
            adapters[field.attname] = attrgetter("hex")
    return adapters


def _utc_text(moment: datetime) -> str:
    """As Django writes it on SQLite. On PostgreSQL, its connections are set to UTC."""
    return str(moment.astimezone(UTC).replace(tzinfo=None))
