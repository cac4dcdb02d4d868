"""Whether the holder of a key or token may be served now. Refusals are SlowDownError."""

from django.http import HttpRequest
from rest_framework.exceptions import Throttled
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from accounts.models import ApiToken, IngestKey
from core.limits.errors import SlowDownError
from core.limits.rates import count_request
from core.limits.turns import LEAST_WEIGHT, take_seat, take_turn
from core.limits.uploads import declared_length


def admit(request: HttpRequest, credential: IngestKey | ApiToken) -> None:
    """All of an organization's keys are one sender. So are all of a person's tokens, which
    leaves each reviewer their own place however much their organization sends."""
    count_request(credential.id)
    organization = credential.organization_id
    if isinstance(credential, IngestKey):
        take_seat(organization, party=organization)
    else:
        # An organization that only watches its traces arrive need not be made room for.
        person = credential.membership_id
        take_seat(person, party=organization if request.method in SAFE_METHODS else person)


class AdmissionThrottle(BaseThrottle):
    def allow_request(self, request: Request, view: object) -> bool:
        if not isinstance(credential := request.auth, IngestKey | ApiToken):
            return True
        length = declared_length(request)
        # An upload goes to disk, and a worker reads it.
        is_heavy = length > LEAST_WEIGHT and not request.content_type.startswith("multipart/")
        try:
            admit(request, credential)
            if is_heavy or isinstance(credential, IngestKey):
                take_turn(length)
        except SlowDownError as error:
            raise Throttled(error.seconds, str(error)) from None
        return True
