"""The one S3 client, for logs, road files and stores. It follows the AWS_ variables."""

import functools
import os
import re
from datetime import timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from obstore.store import S3Store

# Rides out a server's restart, yet reports a wrong endpoint within seconds.
RETRIES = 6
RETRY_TIMEOUT = timedelta(minutes=1)
# The default of 30 s is too short for a large file on a slow link.
REQUEST_TIMEOUT = timedelta(minutes=5)

_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_CREDENTIAL_SOURCES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_",
    "AWS_SKIP_SIGNATURE",
)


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

    aws = dict(variables)
    has_credentials = any(name.startswith(_CREDENTIAL_SOURCES) for name in aws)
    # obstore ignores this switch, and would ask the machine's metadata service.
    if not has_credentials and aws.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
        raise PermissionError("there are no credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    plain_http = any(name.startswith("AWS_ENDPOINT") and aws[name].startswith("http://") for name in aws)
    return S3Store.from_url(
        f"s3://{location}",
        client_options={"allow_http": plain_http, "timeout": REQUEST_TIMEOUT},
        retry_config={"max_retries": RETRIES, "retry_timeout": RETRY_TIMEOUT},
    )
