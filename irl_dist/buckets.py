"""The one S3 client, for logs, road files and stores. It follows the AWS_ variables."""

import functools
import os
import re
from datetime import timedelta
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from obstore.store import S3Store

# Rides out a minute of 503s, or a server's restart. A wrong port looks the same, and takes as long to report.
RETRY_TIMEOUT = timedelta(seconds=75)
# Well within the time for which a rival watches a lease, so its holder renews it first once the server is back.
LONGEST_BACKOFF = timedelta(seconds=2)
RETRIES = 1000  # More than fit into the timeout, which is what ends them.
# The default of 30 s is too short for a large file on a slow link.
REQUEST_TIMEOUT = timedelta(minutes=5)

_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_ENDPOINTS = ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")  # The last that is set counts.
_REGIONS = ("AWS_REGION", "AWS_DEFAULT_REGION")
_PORT = r"(\d{1,4}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])"  # up to 65535
# What obstore can put into a request, and what to say of anything else, on which it would panic.
_FORMS = {
    _SECRETS: (r"[!-~]*", "holds a line break, a space or a character that is not ASCII"),
    _ENDPOINTS: (
        rf"https?://([\w.-]+|\[[\da-f:.]+])(:{_PORT})?(/[\w./~%-]*)?",
        "is not of the form https://HOST:PORT or http://HOST:PORT",
    ),
    _REGIONS: (r"[\w.-]*", "is not the name of a region, such as eu-west-1"),
}
# obstore asks the machine's metadata service unless all the variables of one of these are set.
_CREDENTIAL_SOURCES = (
    {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"},
    {"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"},
    {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"},
    {"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"},
)
_TRUE = ("1", "true", "on", "yes", "y")  # as obstore reads a switch


def bucket_store(location: str) -> "S3Store":
    """The client of BUCKET or BUCKET/PREFIX. It and its requests raise OSError or obstore's BaseError."""
    return _client(location, frozenset(item for item in os.environ.items() if item[0].startswith("AWS_")))


def problem_of(error: Exception) -> str:
    """A failed request in a few words, fit for a log."""
    # A server's answer may quote the request with its key, so only the error's code is kept of it.
    code = re.search(r"<Code>(\w+)</Code>", str(error))
    problem = code[1] if code else str(error).partition("\n")[0]
    for secret in filter(None, map(os.environ.get, _SECRETS)):
        problem = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", problem)
    return problem


@functools.lru_cache(maxsize=8)
def _client(location: str, variables: frozenset[tuple[str, str]]) -> "S3Store":
    """One pool of connections for each process and each state of the variables, which obstore reads."""
    from obstore.store import S3Store

    # A value read from a file or a Kubernetes secret often ends in a line break.
    aws = {name: value.strip() for name, value in variables}
    config: Any = {"skip_signature": aws.get("AWS_SKIP_SIGNATURE", "").lower() in _TRUE}
    for names, (form, problem) in _FORMS.items():
        for name in filter(aws.__contains__, names):
            if not re.fullmatch(form, aws[name], re.ASCII | re.IGNORECASE):
                raise OSError(f"{name} {problem}")
            config["endpoint" if name in _ENDPOINTS else name.lower()] = aws[name]
    given = {name for name, value in aws.items() if value}
    has_credentials = config["skip_signature"] or any(source <= given for source in _CREDENTIAL_SOURCES)
    # obstore ignores this switch.
    if not has_credentials and aws.get("AWS_EC2_METADATA_DISABLED", "").lower() in _TRUE:
        raise PermissionError("there are no credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    if not re.fullmatch(r"[\w.-]+", bucket := location.partition("/")[0], re.ASCII):
        raise OSError(f"{bucket!r} is not the name of a bucket")
    if misread := re.search(r"[#?\t\r\n]|/\.\.?(/|$)", location):  # Two addresses would name one place.
        raise OSError(f"an address cannot hold {misread[0]!r}")
    plain_http = config.get("endpoint", "").lower().startswith("http://")
    return S3Store.from_url(
        f"s3://{location}",
        config=config,
        client_options={"allow_http": plain_http, "timeout": REQUEST_TIMEOUT},
        retry_config={
            "max_retries": RETRIES,
            "retry_timeout": RETRY_TIMEOUT,
            "backoff": {"max_backoff": LONGEST_BACKOFF},
        },
    )
