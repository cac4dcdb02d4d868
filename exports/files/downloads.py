"""A file that is written while it is being sent."""

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from accounts.tenancy import streamed_in_scope
from exports.datasets.downloads import DatasetExport
from exports.files.formats import Export

AnyExport = Export | DatasetExport


def download(export: AnyExport) -> StreamingHttpResponse:
    export.note_in_audit_log()
    return StreamingHttpResponse(
        streamed_in_scope(export.actor.organization_id, export.chunks()),
        content_type=export.format.media_type,
        headers={"Content-Disposition": content_disposition_header(True, export.file_name)},
    )
