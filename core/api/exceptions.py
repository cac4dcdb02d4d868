"""Apart from `errors`, which needs DRF's views, as those in turn import our parsers."""

from rest_framework.exceptions import APIException


class TooLarge(APIException):
    status_code = 413
    default_code = "too_large"
