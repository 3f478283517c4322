"""What each failure of the SDK means, and what the user can do about it."""

from __future__ import annotations

import math
import os
import re
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pytest_codereview.backends.messages import SMALLER_PARTS
from pytest_codereview.backends.platforms import Platform
from pytest_codereview.backends.protocol import BackendError
from pytest_codereview.backends.quoting import quoted
from pytest_codereview.processes import CREDENTIAL_VARIABLES

if TYPE_CHECKING:
    from anthropic import APIStatusError

OFFLINE = "or pass --review-offline to review without a model"
# An error inside a stream comes after status 200. The names in camel case are Bedrock's.
STREAM_ERROR_STATUS = {
    "invalid_request_error": 400,
    "validationException": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "throttlingException": 429,
    "serviceUnavailableException": 503,
    "overloaded_error": 529,
}
# Servers give these causes no code of their own.
SPEND_CAP = re.compile(r"spend.(?:limit|cap)|usage.limit|credit.balance", re.IGNORECASE)
UNKNOWN_MODEL = re.compile(r"model identifier|inference profile|data.retention", re.IGNORECASE)
TOO_LONG = re.compile(r"too long|context.(?:size|length|window)", re.IGNORECASE)
BAD_HEADER = re.compile(r"Illegal header value|header contains a line break")
OPTIONAL_PARAMETERS = {
    "output_config": re.compile(r"output.(?:config|format)|structured.output", re.IGNORECASE),
    "tools": re.compile(r"\btools\b(?!\.\d)|\btool (?:use|calling)", re.IGNORECASE),
}


def refused_parameters(error: APIStatusError) -> set[str]:
    """The parameters that the server complains of and that a request can do without."""
    # llama-server 9222 answers 500 when it was started without support for tools.
    if error.status_code not in (400, 422) and "tools param" not in _said(error):
        return set()
    return {name for name, complaint in OPTIONAL_PARAMETERS.items() if complaint.search(_said(error))}


@dataclass(frozen=True)
class Failures:
    platform: Platform
    destination: str

    def before_sending(self, error: Exception) -> BackendError:
        """The SDK and the cloud libraries raise all kinds of errors for missing settings."""
        if isinstance(error, ImportError):
            extra = f"[{self.platform.extra}]" if self.platform.extra else ""
            problem = f"A package that {self.platform.title} needs is missing ({error.name})"
            return BackendError(f"{problem}. Run: pip install 'pytest-codereview{extra}'", fatal=True)
        if "Could not resolve authentication" in str(error):
            problem = f"No credentials were found for {self.destination}"
        else:
            cause = quoted(str(error), os.environ)
            problem = f"No credentials or settings that work were found for {self.destination}: {cause}"
        return BackendError(f"{problem}. {self.platform.set_up}, {OFFLINE}.", fatal=True)

    def of_connection(self, error: Exception) -> BackendError:
        if BAD_HEADER.search(f"{error} {error.__cause__}"):
            problem = "A credential or custom header holds a line break or a stray space"
            return BackendError(f"{problem}. {self.platform.set_up}.", fatal=True)
        cause = quoted(str(error.__cause__ or error), os.environ)
        return BackendError(
            f"The connection to {self.destination} failed: {cause}. "
            f"Check the network, any proxy and {self.platform.url_variable}, then run the review again.",
            retryable=True,
        )

    def of_format(self) -> BackendError:
        return BackendError(
            f"The reply from {self.destination} is not a valid Messages stream. "
            f"Check {self.platform.url_variable}, then run the review again.",
            retryable=True,
        )

    def of_status(self, error: APIStatusError, model: str) -> BackendError:
        status = error.status_code
        if status == 200:
            status = STREAM_ERROR_STATUS.get(str(error.type), 500)
        headers = error.request.headers.items()
        sent = [value for name, value in headers if name == "authorization" or _is_credential(name)]
        said = quoted(_said(error), os.environ, sent)
        answer = f"{self.destination} answered {status} ({said})"

        if status == 402 or (status in (400, 429) and SPEND_CAP.search(f"{error.error_code} {said}")):
            return BackendError(
                f"The account's spend limit or credit is used up: {answer}. Raise it, {OFFLINE}.", fatal=True
            )
        if status in (401, 403):
            return BackendError(
                f"The credentials were refused: {answer}. {self.platform.set_up}.", fatal=True
            )
        if status == 404 or (status == 400 and UNKNOWN_MODEL.search(said)):
            return BackendError(
                f"The model {model} is not available: {answer}. Set `models` in the review's configuration "
                f"to ids that this service offers, and check {self.platform.url_variable}.",
                fatal=True,
            )
        if status == 413 or (status == 400 and TOO_LONG.search(said)):
            return BackendError(f"The request is too large: {answer}. {SMALLER_PARTS}.")
        if status in (429, 503, 529):
            return BackendError(
                f"The service is {'rate limited' if status == 429 else 'overloaded'}: {answer}. "
                "Run the review again later, or lower `limits.concurrency` in its configuration.",
                retryable=True,
                throttled=True,
                retry_after=_retry_after(error),
            )
        if status in (408, 409) or status >= 500:
            return BackendError(
                f"The service failed: {answer}. Run the review again later.",
                retryable=True,
                retry_after=_retry_after(error),
            )
        return BackendError(
            f"The request was rejected: {answer}. "
            f"Check `models` in the review's configuration, and {self.platform.url_variable}."
        )


def _is_credential(header: str) -> bool:
    return bool(CREDENTIAL_VARIABLES.search(header.replace("-", "_")))


def _said(error: APIStatusError) -> str:
    return str(error.api_message or error.body or error.message)


def _retry_after(error: APIStatusError) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    value = error.response.headers.get("retry-after", "")
    try:
        seconds = mktime_tz(date) - time.time() if (date := parsedate_tz(value)) else float(value)
    except (ValueError, OverflowError):
        return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None
