"""With Datadog's own client: queue the traces that failed, annotate them and read the answers."""

import os

from datadog_api_client import ApiClient, Configuration
from datadog_api_client.v2.api.agent_observability_api import AgentObservabilityApi

configuration = Configuration(
    host=os.environ["TRACEJURY_URL"],
    api_key={
        "apiKeyAuth": os.environ["TRACEJURY_INGEST_KEY"],
        "appKeyAuth": os.environ["TRACEJURY_TOKEN"],
    },
)
for operation in (
    "list_llm_obs_spans",
    "create_llm_obs_annotation_queue",
    "create_llm_obs_annotation_queue_interactions",
    "upsert_llm_obs_annotations",
    "get_llm_obs_annotated_interactions",
):
    configuration.unstable_operations[operation] = True
api = AgentObservabilityApi(ApiClient(configuration))


def body(kind: str, **attributes: object) -> dict:
    return {"data": {"type": kind, "attributes": attributes}}


failed = api.list_llm_obs_spans(filter_query="@status:error", filter_from="now-7d", page_limit=100)
trace_ids = {span.attributes.trace_id for span in failed.data}
if not trace_ids:
    raise SystemExit("Nothing failed in the last seven days.")

schema = {"label_schemas": [{"id": "cause", "name": "cause", "type": "text"}]}
project = os.environ["TRACEJURY_PROJECT"]
queue = api.create_llm_obs_annotation_queue(
    body("queues", name="Errors", project_id=project, annotation_schema=schema)
).data

traces = [{"type": "trace", "content_id": trace_id} for trace_id in trace_ids]
added = api.create_llm_obs_annotation_queue_interactions(
    queue.id, body("interactions", interactions=traces)
).data.attributes.interactions

values = [{"label_schema_id": "cause", "value": "The tool timed out."}]
annotations = [{"interaction_id": each.id, "label_values": values} for each in added]
api.upsert_llm_obs_annotations(queue.id, body("annotations", annotations=annotations))

read = api.get_llm_obs_annotated_interactions(queue.id).to_dict()
for interaction in read["data"]["attributes"]["annotated_interactions"]:
    for annotation in interaction["annotations"]:
        print(interaction["content_id"], annotation["label_values"][0]["value"])
