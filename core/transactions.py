from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.db import connection, transaction


@contextmanager
def expendable_transaction() -> Iterator[None]:
    """Atomic as any other, but its commit does not wait for the disk.

    If the database's machine fails in the next moment, all of it may be lost. It is for what is
    simply done again then, such as a lease, and never for anybody's work. Inside another
    transaction, it is as durable as that one.
    """
    is_outermost = not connection.in_atomic_block
    with ExitStack() as stack:
        if is_outermost and connection.vendor == "sqlite":
            execute("PRAGMA synchronous=NORMAL")
            stack.callback(execute, "PRAGMA synchronous=FULL")
        stack.enter_context(transaction.atomic())
        if is_outermost and connection.vendor == "postgresql":
            execute("SET LOCAL synchronous_commit TO OFF")
        yield


def execute(*statements: str) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
