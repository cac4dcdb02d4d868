"""What the query language and the explorer need in place before the first search."""

from django.apps import apps
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate

from ingestion.explorer.facets import register_facets
from ingestion.explorer.stored_facets import stored_facets
from ingestion.query import fields, signal_fields  # noqa: F401
from ingestion.query.digests import add_trigram_index
from ingestion.query.sql import prepare_connection

register_facets(stored_facets, order=10)
connection_created.connect(prepare_connection)
post_migrate.connect(add_trigram_index, sender=apps.get_app_config("ingestion"))
