"""Turn a queue's verdicts into a dataset, tag that version, and print it as JSON Lines.

python build_dataset.py QUEUE_ID
"""

import os
import sys
import time

import httpx

api = httpx.Client(
    base_url=f"{os.environ['TRACEJURY_URL']}/api/v1",
    headers={"Authorization": f"Bearer {os.environ['TRACEJURY_TOKEN']}"},
    event_hooks={"response": [httpx.Response.raise_for_status]},
)

recipe = {"dataset": "Golden set", "expected_output": "labels", "strategy": "verdict"}
job = api.post(f"/queues/{sys.argv[1]}/to-dataset", json=recipe).json()
dataset = f"/datasets/{job['dataset_id']}"

# A large queue goes to a worker.
while job["state"] not in ("done", "failed"):
    time.sleep(1)
    job = api.get(f"{dataset}/jobs/{job['id']}").json()
if job["state"] == "failed":
    sys.exit(job["error"])

api.patch(f"{dataset}/versions/{job['version']}", json={"tags": ["release"]})
print(api.get(f"{dataset}/export.jsonl", params={"version": "release"}).text, end="")
