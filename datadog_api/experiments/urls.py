from django.urls import URLPattern, URLResolver, path

from datadog_api.experiments.events import AllEvents, Events, PagedEvents
from datadog_api.experiments.experiments import DeleteExperiments, Experiments, OneExperiment

_ONE = "experiments/<uuid:experiment_id>"

stable: list[URLPattern | URLResolver] = [
    path("experiments", Experiments.as_view(), name="experiments"),
    path("experiments/delete", DeleteExperiments.as_view(), name="delete_experiments"),
    path(_ONE, OneExperiment.as_view(), name="experiment"),
    path(f"{_ONE}/events", Events.as_view(), name="events"),
]
second_version = [path(f"{_ONE}/events", AllEvents.as_view(), name="all_events")]
third_version = [path(f"{_ONE}/events", PagedEvents.as_view(), name="paged_events")]
unstable: list[URLPattern | URLResolver] = [
    path("experiments", Experiments.as_view(), name="sdk_experiments"),
    path(_ONE, OneExperiment.as_view(), name="sdk_experiment"),
    path(f"{_ONE}/events", Events.as_view(), name="sdk_events"),
]
