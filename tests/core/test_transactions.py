import pytest
from django.db import connection, transaction

from core.transactions import expendable_transaction


def waits_for_the_disk():
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous" if is_sqlite else "SHOW synchronous_commit")
        return cursor.fetchone()[0] in (2, "on")


@pytest.mark.django_db(transaction=True)
def test_only_the_expendable_transaction_itself_skips_the_wait():
    with connection.cursor() as cursor:
        is_sqlite = connection.vendor == "sqlite"
        cursor.execute("PRAGMA synchronous=FULL" if is_sqlite else "SET synchronous_commit TO ON")

    with expendable_transaction():
        assert not waits_for_the_disk()
    with pytest.raises(KeyError), expendable_transaction():
        raise KeyError
    assert waits_for_the_disk()
    with transaction.atomic(), expendable_transaction():
        assert waits_for_the_disk()
    connection.close()
