"""Any road file as a network."""

import logging
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from irl_dist.buckets import bucket_store, problem_of
from irl_dist.errors import InputError
from irl_dist.roads.network import Network
from irl_dist.roads.reading import limits
from irl_dist.roads.reading.containers import unpacked
from irl_dist.roads.reading.geofile import read_features
from irl_dist.roads.reading.graphml import read_graphml
from irl_dist.roads.reading.tables import network_of
from irl_dist.settings.roads import RoadSettings

log = logging.getLogger(__name__)

_OSM_SUFFIX = re.compile(r"\.(pbf|o5m|(?:osm|xml)(?:\.bz2|\.gz)?)$")
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
MIN_CORE_SHARE = 0.5  # A city's streets hang together: far more than this lie in the core.
MIN_USABLE_CORE_SHARE = 0.1  # With less, the lines are not joined, and advice would keep to a few blocks.
MIN_ROADS_OF_A_TOWN = 200  # A smaller cutting from a map may well hold no round trip.


def read_roads(path: str | Path, area: limits.Bounds | None = None, settings: RoadSettings | None = None) -> Network:
    """The roads that a taxi may drive, from a local file or an s3:// URL.

    `area` (west, south, east, north) is where the fixes lie. Roads are kept for 3 km around it, since routes
    stray beyond their fixes. A file with the columns edge_id, u and v is taken as it is, whatever the area.
    """
    return read_and_count(path, None if area is None else limits.with_margin(area), settings)[0]


def read_and_count(
    path: str | Path, area: limits.Bounds | str | None, settings: RoadSettings | None = None
) -> tuple[Network, Counter[str]]:
    """The network, and how often each thing was done on the way to it."""
    area = None if area is None else limits.parse_area(area)
    settings = settings or RoadSettings()
    done: Counter[str] = Counter()
    with opened(path, "--roads") as file:
        if osm_suffix := _OSM_SUFFIX.search(file.name.lower()):
            from irl_dist.roads.reading.osm import read_osm

            network = read_osm(file, osm_suffix[1], area, done)
        elif file.suffix.lower() == ".graphml":
            network = network_of(read_graphml(file), area, settings, done)
        else:
            network = network_of(read_features(file, lines_only=True), area, settings, done)
        _check_joined(network)
    if network.core.mean() < MIN_CORE_SHARE:
        log.warning(
            "Only %d of the %d roads in %s can all be reached from one another, and advice keeps to those. "
            "Check that its lines share a point or a node id wherever they meet.",
            *(network.core.sum(), len(network), path),
        )
    if network.unverified.any():
        log.warning(
            "%s gives no known class or no direction for %d of its %d roads, so advice takes those only where the "
            "fleet has driven. If it has such columns, see --class-column, --street-classes and --direction-column.",
            *(path, network.unverified.sum(), len(network)),
        )
    return network, +done


def _check_joined(network: Network) -> None:
    if len(network) >= MIN_ROADS_OF_A_TOWN and network.core.mean() < MIN_USABLE_CORE_SHARE:
        raise InputError(
            f"Only {network.core.sum():,} of its {len(network):,} roads can all be reached from one another. Give "
            "lines a shared point or node id wherever they meet. A table with edge_id, u and v needs a row for each "
            "direction, or a column oneway."
        )


@contextmanager
def opened(path: str | Path, flag: str, check_size: Callable[[int], None] = limits.check_file_size) -> Iterator[Path]:
    """A local path for the file, unpacked. A refusal raised meanwhile gains the flag and the file's name."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            is_remote = str(path).startswith("s3://")
            file = _download(str(path), Path(folder), check_size) if is_remote else Path(path).expanduser()
            check_size(file.stat().st_size)
            yield unpacked(file, Path(folder), check_size)
    except InputError as error:
        raise InputError(f"Cannot use {flag} {path}. {error}") from error
    except pa.ArrowException as error:
        raise InputError(f"Cannot use a column of {flag} {path} ({error}). Save it as numbers or text.") from error
    except OSError as error:
        raise InputError(f"Cannot read {flag} {path}: {error.strerror or error}. Check the path.") from error


def _download(url: str, folder: Path, check_size: Callable[[int], None]) -> Path:
    from obstore.exceptions import BaseError

    bucket, _, key = url.removeprefix("s3://").partition("/")
    stem, suffix = key.removesuffix(Path(key).suffix), Path(key).suffix
    try:
        store = bucket_store(bucket)
        keys = [key]
        if suffix == ".shp":
            beside = store.list_with_delimiter(key.rpartition("/")[0])["objects"]
            keys += {stem + part for part in _SHAPEFILE_PARTS} & {found["path"] for found in beside}
        for one in keys:
            response = store.get(one)
            check_size(response.meta["size"])
            with (folder / Path(one).name).open("wb") as file:
                file.writelines(response.stream())
    except BaseError as error:
        raise InputError(f"{problem_of(error)}. Check the URL and the AWS_ variables.") from None
    return folder / Path(key).name
