"""The versions of a store whose pointer is lost or damaged, found from their manifests."""

from contextlib import suppress
from typing import TYPE_CHECKING

from irl_dist.store import layout, manifest
from irl_dist.store.layout import DamageError
from irl_dist.store.manifest import StoredFile

if TYPE_CHECKING:
    from irl_dist.store.bucket import Bucket
    from irl_dist.store.folder import Folder


def surviving_manifests(backend: "Folder | Bucket") -> dict[str, StoredFile]:
    """By version id, oldest first. Of a version that was written anew, the latest writing counts.

    A damaged manifest is listed too, so that its files are not taken for a killed run's and removed.
    """
    found = []
    for path in backend.paths(layout.DATA):
        if (named := layout.MANIFEST_FILE.fullmatch(path)) and (content := backend.read(path)) is not None:
            rewritten = -1
            with suppress(DamageError):
                rewritten = manifest.decode_version(content, path).details.get(layout.FILING, {}).get("rewritten", 0)
            found.append((named["id"], rewritten, path, content))
    return {id: manifest.describe_file(path, content) for id, _, path, content in sorted(found)}


def lost_pointer(location: str, ids: list[str], problem: str) -> DamageError:
    """Only the user knows which version should be current: the newest may be one that they rolled back from."""
    return DamageError(
        f"{location}/{layout.POINTER} is {problem}, but the store still holds {', '.join(ids)}. "
        f"Make one current again, as with `irl-dist rollback {location} {ids[-1]}`."
    )
