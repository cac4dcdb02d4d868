from django.urls import URLPattern, URLResolver, include, path

from datadog_api import projects
from datadog_api.datasets import datasets, records, uploads

_IN_DATASET = "<uuid:project_id>/datasets/<uuid:dataset_id>/"

in_dataset = [
    path("records", records.Records.as_view(), name="records"),
    path("records/delete", records.DeleteRecords.as_view(), name="delete_records"),
    path("batch_update", records.BatchUpdate.as_view(), name="batch_update"),
    path("export", records.ExportRecords.as_view(), name="export_records"),
    path("clone", datasets.CloneDataset.as_view(), name="clone_dataset"),
    path("restore", datasets.RestoreDataset.as_view(), name="restore_dataset"),
    path("versions", datasets.Versions.as_view(), name="dataset_versions"),
    path("draft_state", datasets.DraftState.as_view(), name="draft_state"),
    path("draft_state/lock", datasets.LockDraft.as_view(), name="lock_draft"),
    path("draft_state/unlock", datasets.UnlockDraft.as_view(), name="unlock_draft"),
]
stable: list[URLPattern | URLResolver] = [
    path("projects", projects.Projects.as_view(), name="projects"),
    path("projects/delete", projects.DeleteProjects.as_view(), name="delete_projects"),
    path("projects/<uuid:project_id>", projects.OneProject.as_view(), name="project"),
    path("<uuid:project_id>/datasets", datasets.Datasets.as_view(), name="datasets"),
    path(
        "<uuid:project_id>/datasets/delete",
        datasets.DeleteDatasets.as_view(),
        name="delete_datasets",
    ),
    path(_IN_DATASET.removesuffix("/"), datasets.OneDataset.as_view(), name="dataset"),
    path(_IN_DATASET, include(in_dataset)),
]
second_version = [
    path(f"{_IN_DATASET}records/upload", uploads.UploadRecords.as_view(), name="upload_records"),
]

sdk_in_dataset = [
    path("records/upload", uploads.UploadRecords.as_view(), name="sdk_upload_records"),
    # These two are for ddtrace 3.
    path("records", records.Records.as_view(), name="sdk_records"),
    path("batch_update", records.BatchUpdate.as_view(), name="sdk_batch_update"),
]
unstable: list[URLPattern | URLResolver] = [
    path("projects", projects.Projects.as_view(), name="sdk_projects"),
    path("<uuid:project_id>/datasets", datasets.Datasets.as_view(), name="sdk_datasets"),
    path("datasets/delete", datasets.DeleteDatasets.as_view(), name="sdk_delete_datasets"),
    path("datasets/<uuid:dataset_id>/", include(sdk_in_dataset)),
]
