from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from exports.datasets import versions
from exports.datasets.access import access_dataset
from exports.datasets.api.datasets import DatasetView
from exports.datasets.api.serializers import (
    JOB_RESPONSES,
    VERSION_HELP,
    DatasetRecordSerializer,
    job_response,
)
from exports.datasets.bulk import restore_version
from exports.datasets.reading import Reader


class DatasetVersionSerializer(serializers.Serializer):
    number = serializers.IntegerField()
    tags = serializers.ListField(child=serializers.CharField(), source="tags.all")
    summary = serializers.CharField()
    created_at = serializers.DateTimeField()
    created_by = serializers.EmailField(source="created_by.email", allow_null=True)
    added = serializers.IntegerField()
    changed = serializers.IntegerField()
    removed = serializers.IntegerField()
    record_count = serializers.IntegerField()


class VersionTagsSerializer(serializers.Serializer):
    tags = serializers.ListField(
        child=serializers.CharField(), max_length=100, help_text="A tag in use moves here."
    )


class VersionView(DatasetView):
    serializer_class = DatasetVersionSerializer


class DatasetVersions(VersionView):
    @extend_schema(
        summary="List a dataset's versions",
        operation_id="datasets_versions_list",
        responses=DatasetVersionSerializer(many=True),
    )
    def get(self, request: Request, dataset_id: UUID) -> Response:
        return self.paginated(versions.version_history(access_dataset(self.actor, dataset_id)))


class OneVersion(VersionView):
    @extend_schema(summary="Get a version")
    def get(self, request: Request, dataset_id: UUID, name: str) -> Response:
        """By number or tag."""
        version = versions.find_version(access_dataset(self.actor, dataset_id), name)
        return Response(DatasetVersionSerializer(version).data)

    @extend_schema(summary="Tag a version", request=VersionTagsSerializer)
    def patch(self, request: Request, dataset_id: UUID, name: str) -> Response:
        version = versions.find_version(access_dataset(self.actor, dataset_id), name)
        sent = self.validated(VersionTagsSerializer, partial=True)
        if "tags" in sent:
            versions.set_tags(self.actor, version, sent["tags"])
        return Response(DatasetVersionSerializer(version).data)


class RestoreVersion(VersionView):
    @extend_schema(summary="Restore a version", request=None, responses=JOB_RESPONSES)
    def post(self, request: Request, dataset_id: UUID, name: str) -> Response:
        """As a new version."""
        dataset = access_dataset(self.actor, dataset_id)
        version = versions.find_version(dataset, name)
        return job_response(self.actor, restore_version(self.actor, dataset, version))


class ComparedVersions(serializers.Serializer):
    before = serializers.CharField(help_text="A version's number or tag.")
    after = serializers.CharField(required=False, help_text=VERSION_HELP)


class RecordDifferenceSerializer(serializers.Serializer):
    id = serializers.CharField(source="key")
    change = serializers.ChoiceField(["added", "changed", "removed"])
    before = DatasetRecordSerializer(allow_null=True)
    after = DatasetRecordSerializer(allow_null=True)


class CompareVersions(DatasetView):
    serializer_class = RecordDifferenceSerializer

    @extend_schema(
        summary="Compare two versions",
        parameters=[ComparedVersions],
        responses=RecordDifferenceSerializer(many=True),
    )
    def get(self, request: Request, dataset_id: UUID) -> Response:
        """The records that differ between two versions."""
        dataset = access_dataset(self.actor, dataset_id)
        sent = self.validated(ComparedVersions, data=request.query_params)
        pair = [versions.find_version(dataset, sent.get(end)).number for end in ("before", "after")]
        rows = self.paginate_queryset(versions.differing(dataset, *pair)) or []
        found = versions.differences(Reader(self.actor), dataset, pair[0], pair[1], rows)
        return self.get_paginated_response(self.get_serializer(found, many=True).data)
