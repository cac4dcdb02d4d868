"""Queue the traces that failed, answer each item, and print the answers as CSV."""

import os

import httpx

api = httpx.Client(
    base_url=f"{os.environ['TRACEJURY_URL']}/api/v1",
    headers={"Authorization": f"Bearer {os.environ['TRACEJURY_TOKEN']}"},
    event_hooks={"response": [httpx.Response.raise_for_status]},
)
project = os.environ["TRACEJURY_PROJECT"]

labels = [
    {"name": "correct", "type": "boolean", "required": True},
    {"name": "tone", "type": "categorical", "options": ["polite", "rude"]},
]
queue = api.post(f"/projects/{project}/queues", json={"name": "Errors", "labels": labels}).json()
api.post(f"/queues/{queue['id']}/items", json={"query": "@status:error"})

while (item := api.post(f"/queues/{queue['id']}/next")).status_code == 200:
    answers = {"correct": {"value": False}, "tone": {"value": "polite"}}
    api.put(f"/items/{item.json()['id']}/review", json={"answers": answers, "submit": True})

print(api.get(f"/queues/{queue['id']}/export.csv").content.decode("utf-8-sig"), end="")
