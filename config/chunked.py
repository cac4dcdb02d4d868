"""Django reads no more of a body than Content-Length says, so it finds a chunked one empty."""

import json
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings

BLOCK_BYTES = 2**20


def with_chunked_bodies(application: WSGIApplication) -> WSGIApplication:
    """Give a chunked body its length. One past the limit is cut a byte over, and so refused."""

    def measure(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if "HTTP_TRANSFER_ENCODING" not in environ or not environ.get("wsgi.input_terminated"):
            return application(environ, start_response)

        limit = settings.TRACEJURY_MAX_REQUEST_BYTES
        with SpooledTemporaryFile(4 * BLOCK_BYTES, dir=str(settings.FILE_UPLOAD_TEMP_DIR)) as body:
            while block := environ["wsgi.input"].read(min(BLOCK_BYTES, limit + 1 - body.tell())):
                body.write(block)
            length = body.tell()
            if length > limit and environ.get("CONTENT_TYPE", "").lower().startswith("multipart/"):
                # A file may pass this limit, so its view would take the first part for the whole.
                start_response("411 Length Required", [("Content-Type", "application/json")])
                message = "An upload over TRACEJURY_MAX_REQUEST_BYTES needs a Content-Length."
                error = {"field": None, "code": "length_required", "message": message}
                return [json.dumps({"errors": [error]}).encode()]
            body.seek(0)
            environ |= {"wsgi.input": body, "CONTENT_LENGTH": str(length)}
            return application(environ, start_response)

    return measure
