from tests.routes.table import Route

# Each visitor sends the project's ingest key with their own token, and nobody sends neither.
ANYONE = (200, 200, 200, 200, 403, 403)
READ = (200, 200, 200, 404, 403, 403)
ADD = (201, 201, 201, 404, 403, 403)
CHANGE = (200, 200, 403, 404, 403, 403)
REMOVE = (204, 204, 403, 404, 403, 403)

SCHEMA = {"annotation_schema": {"label_schemas": [{"name": "fine", "type": "boolean"}]}}


def body(**attributes):
    return {"data": {"attributes": attributes}}


def annotations(item, label):
    values = [{"label_schema_id": label.id, "value": True}]
    return body(annotations=[{"interaction_id": item.id, "label_values": values}])


ROUTES = [
    Route("GET", "datadog:unsupported", (404,) * 6),
    Route("GET", "datadog:queues", ANYONE),
    Route("POST", "datadog:queues", ADD, lambda project: body(name="New", project_id=project.id)),
    Route("PATCH", "datadog:queue", CHANGE, body(name="Renamed")),
    Route("DELETE", "datadog:queue", REMOVE),
    Route("GET", "datadog:label_schema", READ),
    Route("PUT", "datadog:label_schema", CHANGE, body(**SCHEMA)),
    Route(
        "POST",
        "datadog:interactions",
        ADD,
        body(interactions=[{"type": "trace", "content_id": "a1"}]),
    ),
    Route("POST", "datadog:remove_items", REMOVE, lambda item: body(interaction_ids=[item.id])),
    Route("GET", "datadog:annotated", READ),
    Route("GET", "datadog:annotated_item", READ),
    Route("GET", "datadog:annotated_content", ANYONE, {"contentIds": "a1"}),
    Route("POST", "datadog:annotations", READ, annotations),
    Route("POST", "datadog:delete_annotations", READ, body(annotation_ids=["a1"])),
    Route("GET", "datadog:spans", READ),
    Route("POST", "datadog:search_spans", READ, body()),
]
