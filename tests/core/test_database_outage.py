from django.db import OperationalError, connection


def test_while_the_database_is_down_the_api_asks_for_a_retry(owner):
    def refuse(*_):
        raise OperationalError("the database system is starting up")

    api = owner.api
    with connection.execute_wrapper(refuse):
        reply = api.get("/me")

    assert (reply.status_code, reply["Retry-After"]) == (503, "1")
    assert reply.json()["errors"][0]["code"] == "unavailable"
