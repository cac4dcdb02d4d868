from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

LONG_COLUMNS = {
    "ingestion_span": ["encoded", "metadata"],
    "ingestion_trace": ["search_text", "input", "output"],
    "ingestion_spandigest": ["names", "text"],
}


def compress_with_lz4(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """PostgreSQL's own method saves little more room, and took a third of its time at intake.

    Rows that are there stay as they are.
    """
    if schema_editor.connection.vendor != "postgresql":
        return
    with schema_editor.connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_settings"
            " WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
        )
        if not cursor.fetchone():
            return
    for table, columns in LONG_COLUMNS.items():
        changes = ", ".join(f'ALTER "{column}" SET COMPRESSION lz4' for column in columns)
        schema_editor.execute(f"ALTER TABLE {table} {changes}")


class Migration(migrations.Migration):
    dependencies = [("ingestion", "0006_quicker_intake")]

    operations = [migrations.RunPython(compress_with_lz4, migrations.RunPython.noop)]
