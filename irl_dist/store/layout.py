"""The names in a store. Clean-up touches only paths that match these patterns."""

import re
from typing import Literal

from irl_dist.errors import StoreError

FORMAT_VERSION = 1

POINTER = "current.json"
LOCK = "irl-dist.lock"
PROBE = "irl-dist.probe"  # Written and removed by a writer that finds a lease on S3.
DATA = "data"
RECORDS = "records"
MANIFEST = "manifest.json"
LEDGER = "records/log-files.json"
REPORT = "report.html"
NAMES = "names.json"  # Beside a manifest: its details that name cabs.
FORGOTTEN = "irl-dist.forgotten.json"
LAST_RUN = "records/public/last-run.json"  # The newest record's outcome and times, for any account.
FILING = "filing"  # A manifest's detail that says where its names are, and when it was written anew.

ID_FORMAT = "%Y%m%d-%H%M%S"
_ID = r"\d{8}-\d{6}"
_PARTIAL = r"\.[0-9a-f]{8}\.partial"
DRAFT_FOLDER = re.compile(rf"{DATA}/{_ID}-[0-9a-f]{{8}}")
DRAFT_FILE = re.compile(rf"{DRAFT_FOLDER.pattern}/({MANIFEST}|{NAMES}|.+\.[0-9a-f]{{16}}\.parquet)({_PARTIAL})?")
RECORD = re.compile(rf"{RECORDS}/{_ID}-\d{{6}}\.json")
MANIFEST_FILE = re.compile(rf"{DATA}/(?P<id>{_ID})-[0-9a-f]{{8}}/{MANIFEST}")
PARTIAL_RECORD = re.compile(rf"({RECORD.pattern}|{LEDGER}){_PARTIAL}")
# What holds tracks, plates or drivers' names, and so is closed to other users.
PERSONAL = re.compile(
    rf"({DRAFT_FOLDER.pattern}/(days/.+\.parquet|{NAMES})|{RECORD.pattern}|{LEDGER}|{FORGOTTEN})({_PARTIAL})?"
)
PARTIAL_POINTER = re.compile(POINTER + _PARTIAL)

# A second writer waits ten seconds: enough for a rollback to finish, or to see that a lease is not renewed.
LOCK_POLLS = 40
LOCK_POLL_S = 0.25

Writer = Literal["running", "killed"]


class DamageError(StoreError):
    """A stored file is missing, or is not as it was written."""


class UnconfirmedError(StoreError):
    """A write got no answer, so it may still take effect."""


def busy(location: object) -> StoreError:
    return StoreError(f"Another run is writing to the store {location}. Run again when it has finished.")
