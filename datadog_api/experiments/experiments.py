from typing import Any
from uuid import UUID

from django.db import transaction
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from datadog_api.base import Json, reply, resource
from datadog_api.projects import ProjectView, id_list
from exports.experiments import actions
from exports.experiments.actions import access_experiment, visible_experiments
from exports.experiments.serializers import ExperimentChangesSerializer, NewExperimentSerializer
from exports.models import Experiment

_SAME = ("project_id", "description", "config", "metadata", "status", "run_count")


def _experiment(experiment: Experiment) -> Json:
    attributes = {name: getattr(experiment, name) for name in (*_SAME, "created_at", "updated_at")}
    attributes |= {
        "name": str(experiment),
        "experiment": experiment.name,
        "dataset_id": experiment.dataset_id or "",
        "dataset_name": experiment.dataset and experiment.dataset.name,
        "dataset_version": experiment.dataset_version or 0,
        "parent_experiment_id": experiment.parent_id,
        "error": experiment.error or None,
    }
    return resource("experiments", experiment.id, attributes)


class StartSerializer(NewExperimentSerializer):
    project_id = serializers.UUIDField()
    parent_experiment_id = serializers.UUIDField(source="parent_id", required=False)
    ensure_unique = serializers.BooleanField(default=True)


class Experiments(ProjectView):
    def get(self, request: Request) -> Response:
        experiments = visible_experiments(self.actor)
        for name in ("project_id", "dataset_id", "parent_experiment_id"):
            if ids := self.ids(f"filter[{name}]"):
                experiments = experiments.filter(**{f"{name.partition('_')[0]}__in": ids})
        if name := self.text("filter[experiment]"):
            experiments = experiments.filter(name=name)
        if name := self.text("filter[name]"):
            experiments = experiments.filter(Experiment.titled(name))
        if wanted := self.parameter("filter[metadata]", serializers.JSONField(binary=True)):
            rows = experiments.values_list("id", "metadata")
            experiments = experiments.filter(
                id__in=[id_ for id_, has in rows if _holds(has, wanted)]
            )
        if self.parameter("filter[is_deleted]", serializers.BooleanField()):
            experiments = experiments.none()
        return self.listed(experiments, _experiment)

    def post(self, request: Request) -> Response:
        project, sent = self.own_project(), self.attributes(StartSerializer)
        if (named := sent.pop("project_id")) != project.id:
            raise self.other_project_refusal(named)
        # Version 0 is empty. ddtrace names it after an upload, whose version it never learns.
        sent["dataset_version"] = sent.get("dataset_version") or None
        reuse = not sent.pop("ensure_unique")
        experiment = actions.start_experiment(self.actor, project, reuse=reuse, **sent)
        return reply(_experiment(experiment), status=self.status(201))


class ChangesSerializer(ExperimentChangesSerializer):
    dataset_id = serializers.UUIDField()


class OneExperiment(ProjectView):
    def patch(self, request: Request, experiment_id: UUID) -> Response:
        experiment = access_experiment(self.actor, experiment_id)
        sent = self.attributes(ChangesSerializer, partial=True)
        actions.update_experiment(self.actor, experiment, **sent)
        return reply(_experiment(experiment))


class ExperimentIdsSerializer(serializers.Serializer):
    experiment_ids = id_list()


class DeleteExperiments(ProjectView):
    @transaction.atomic
    def post(self, request: Request) -> Response:
        for each in sorted(set(self.attributes(ExperimentIdsSerializer)["experiment_ids"])):
            actions.delete_experiment(self.actor, access_experiment(self.actor, each))
        return Response(status=204)


def _holds(value: Any, part: Any) -> bool:
    """As PostgreSQL's `@>` has it."""
    match value, part:
        case dict(), dict():
            return all(key in value and _holds(value[key], part[key]) for key in part)
        case list(), list():
            return all(any(_holds(has, wanted) for has in value) for wanted in part)
    return bool(value == part)
