"""Page through the traces that match a query, and send an evaluation of each.

python score_traces.py '@status:ok'
"""

import os
import sys

import httpx


def explain_refusal(response: httpx.Response) -> None:
    if response.is_client_error:
        response.read()
        errors = response.json()["errors"]
        sys.exit(
            "\n".join(f"{each['field'] or each['code']}: {each['message']}" for each in errors)
        )
    response.raise_for_status()


api = httpx.Client(
    base_url=f"{os.environ['TRACEJURY_URL']}/api/v1",
    headers={"Authorization": f"Bearer {os.environ['TRACEJURY_TOKEN']}"},
    event_hooks={"response": [explain_refusal]},
)
project = os.environ["TRACEJURY_PROJECT"]

page = api.get(f"/projects/{project}/traces", params={"q": sys.argv[1]}).json()
while traces := page["results"]:
    metrics = [
        {
            "trace_id": trace["trace_id"],
            "label": "concise",
            "metric_type": "boolean",
            "boolean_value": len(trace["output"]) < 500,
        }
        for trace in traces
    ]
    api.post(f"/projects/{project}/evaluations", json={"metrics": metrics})
    print(f"Scored {len(metrics)}")
    if not page["next"]:
        break
    page = api.get(page["next"]).json()
