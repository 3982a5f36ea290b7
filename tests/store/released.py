"""The small store of release 0.1.0, for tests that need a real one and no Ray."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from irl_dist.cli.app import main
from irl_dist.store.draft import drafting
from irl_dist.store.manifest import describe_file
from irl_dist.store.store import Store

HERE, TIME = (-25.0, 144.0077), "2024-03-06T18:00"


def unpack(folder):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), folder)
    return folder


def name_cabs_in_the_manifest(folder):
    """As 0.2.0 did for logs with a file for each cab, and for `--revise-ranks`."""
    (path,) = folder.glob("data/*/manifest.json")
    manifest, pointer = json.loads(path.read_text()), json.loads((folder / "current.json").read_text())
    manifest["details"]["logs"]["assumptions"] = ["With no vehicle column, cab-1.txt is the vehicle 'cab-1'."]
    manifest["details"]["revised_ranks"] = [
        {"vehicle": cab, "from": "2024-03-04T06:10", "was": 1, "rank": 0} for cab in ("cab-1", "cab-2")
    ]
    path.write_text(json.dumps(manifest))
    pointer["manifests"][manifest["id"]] = asdict(describe_file(str(path.relative_to(folder)), path.read_bytes()))
    (folder / "current.json").write_text(json.dumps(pointer))
    return folder


def publish_again(location, **details):
    """A new version with the current one's tables."""
    store = Store(location)
    with drafting(store) as draft:
        return draft.publish(store.current().files, store.current().details | details)


def exit_code(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    return ended.value.code
