"""One client for each service that a connection can read."""

from core.encryption import UndecryptableError, decrypt
from ingestion.connections.services.base import Client, ServiceError
from ingestion.connections.services.braintrust import Braintrust
from ingestion.connections.services.langfuse import Langfuse
from ingestion.connections.services.langsmith import LangSmith
from ingestion.connections.services.phoenix import Phoenix
from ingestion.models import Connection

CLIENTS: dict[str, type[Client]] = {
    Connection.Service.LANGFUSE: Langfuse,
    Connection.Service.LANGSMITH: LangSmith,
    Connection.Service.PHOENIX: Phoenix,
    Connection.Service.BRAINTRUST: Braintrust,
}


def client_for(connection: Connection) -> Client:
    try:
        return CLIENTS[connection.service](connection, decrypt(connection.encrypted_credentials))
    except UndecryptableError as error:
        raise ServiceError(str(error)) from None
