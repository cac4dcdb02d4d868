"""The dataset and the experiment are the owner's."""

from exports.datasets.reservations import reserve
from tests.datadog_api.helpers import body
from tests.routes.experiments import one
from tests.routes.table import Route


def route(method, name, ok, sent=None, arguments=None, *, member=None, reviewer=404):
    statuses = (ok, ok, member or ok, reviewer, 403, 403)
    return Route(method, f"datadog:{name}", statuses, sent, arguments or {})


def sending(**attributes):
    return body("any", **attributes)


def locked(owner, dataset):
    reserve(owner.actor, dataset)
    return {}


def dataset_ids(dataset):
    return sending(dataset_ids=[dataset.id])


def experiment_ids(owner, project):
    if not project.experiments.exists():
        one(owner, project)
    return sending(experiment_ids=[project.experiments.get().id])


def both(method, name, *more, **options):
    return [route(method, prefix + name, *more, **options) for prefix in ("", "sdk_")]


ROUTES = [
    *both("GET", "projects", 200, reviewer=200),
    *both("POST", "projects", 200, sending(name="default-project")),
    route("PATCH", "project", 200, sending(name="New"), member=403),
    route("POST", "delete_projects", 403, reviewer=403),
    *both("GET", "datasets", 200),
    *both("POST", "datasets", 200, sending(name="New")),
    route("POST", "delete_datasets", 204, dataset_ids, member=403),
    route("POST", "sdk_delete_datasets", 200, dataset_ids, member=403),
    route("PATCH", "dataset", 200, sending(name="New"), member=403),
    *both("GET", "records", 200),
    *both("POST", "records", 200, sending(records=[{"input": "Why?"}])),
    *both("PATCH", "records", 200, sending(records=[])),
    *both("POST", "batch_update", 200, sending(insert_records=[{"input": "Why?"}])),
    *both("POST", "upload_records", 415, sending()),
    route("POST", "delete_records", 204, sending(record_ids=["one"])),
    route("GET", "export_records", 200),
    route("POST", "clone_dataset", 200, sending(name="Copy")),
    route("POST", "restore_dataset", 200, sending(dataset_version=0)),
    route("GET", "dataset_versions", 200),
    route("GET", "draft_state", 200, None, locked),
    route("PATCH", "lock_draft", 200),
    route("PATCH", "unlock_draft", 200, None, locked, member=409),
    *both("GET", "experiments", 200, reviewer=200),
    route("POST", "experiments", 201, lambda project: sending(name="a", project_id=project.id)),
    route("POST", "sdk_experiments", 200, lambda project: sending(name="a", project_id=project.id)),
    route("POST", "delete_experiments", 204, experiment_ids, member=403),
    *both("PATCH", "experiment", 200, sending(status="completed"), one, member=403),
    *both("GET", "events", 200, None, one),
    *both("POST", "events", 202, sending(), one),
    route("GET", "all_events", 200, None, one),
    route("GET", "paged_events", 200, None, one),
]
