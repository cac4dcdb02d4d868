"""Requests for the real client, and a check of what it made of the replies."""

from datadog_api_client.model_utils import OpenApiModel, UnparsedObject

PREFIX = "/api/v2/llm-obs/v1"

LABELS = [
    {
        "name": "quality",
        "type": "score",
        "min": 0.0,
        "max": 5.0,
        "is_integer": True,
        "is_required": True,
        "has_assessment": True,
        "has_reasoning": True,
    },
    {"name": "failure", "type": "categorical", "values": ["made_up", "refusal"]},
    {"name": "harmful", "type": "boolean"},
    {"name": "notes", "type": "text"},
]


def body(kind, **attributes):
    return {"data": {"type": kind, "attributes": attributes}}


def typed(reply):
    """Its `data`. The client does not raise over a part that it cannot read: it marks that."""
    assert list(_untyped(reply)) == []
    return reply.to_dict()["data"]


def _untyped(value):
    if isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _untyped(each)
    elif isinstance(value, OpenApiModel):
        if isinstance(value, UnparsedObject) or value._unparsed:
            yield value
        yield from _untyped(value._data_store)


def label_ids(api, queue):
    schema = typed(api.get_llm_obs_annotation_queue_label_schema(str(queue.id)))["attributes"]
    return {each["name"]: each["id"] for each in schema["annotation_schema"]["label_schemas"]}


def put_labels(api, queue, labels):
    sent = body("queues", annotation_schema={"label_schemas": labels})
    reply = typed(api.update_llm_obs_annotation_queue_label_schema(str(queue.id), sent))
    return reply["attributes"]["annotation_schema"]["label_schemas"]


def add(api, queue, *interactions):
    sent = body("interactions", interactions=list(interactions))
    reply = api.create_llm_obs_annotation_queue_interactions(str(queue.id), sent)
    return typed(reply)["attributes"]["interactions"]


def annotate(api, queue, by_item):
    """`by_item` maps an item's id to values by label name. A dict gives all of a value's fields."""
    ids = label_ids(api, queue)
    annotations = [
        {
            "interaction_id": str(item_id),
            "label_values": [
                {"label_schema_id": ids.get(name, name)}
                | (value if isinstance(value, dict) else {"value": value})
                for name, value in values.items()
            ],
        }
        for item_id, values in by_item.items()
    ]
    sent = body("annotations", annotations=annotations)
    return typed(api.upsert_llm_obs_annotations(str(queue.id), sent))["attributes"]


def annotated(api, queue):
    """Not through `typed`: given the array of `label_values`, the client leaves an item untyped."""
    reply = api.get_llm_obs_annotated_interactions(str(queue.id))
    return reply.to_dict()["data"]["attributes"]["annotated_interactions"]


def values_of(annotation):
    return {each["name_when_saved"]: each["value"] for each in annotation["label_values"]}


def details(response):
    return " ".join(error["detail"] for error in response.json()["errors"])
