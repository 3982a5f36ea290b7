"""Taking a map out of a zip archive or a compressed file."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import pyarrow as pa

from irl_dist.errors import InputError

CHUNK_BYTES = 1 << 22
_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")
_READ_COMPRESSED = (".osm.gz", ".osm.bz2", ".xml.gz", ".xml.bz2")  # by osmium, as a stream
_UNSUPPORTED = (".7z", ".rar", ".tar", ".tgz", ".xz")
_MAPS = (".shp", ".gpkg", ".geojson", ".geojsonl", ".parquet", ".graphml", ".osm", ".pbf", ".fgb", ".kml", ".tab")
_MAPS_OR_NOTES = (".json", ".jsonl", ".csv", ".tsv")


def unpacked(path: Path, folder: Path, check_size: Callable[[int], None]) -> Path:
    """The file itself, or the map that it holds, written into `folder`."""
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED or path.stem.lower().endswith(".tar"):
        raise InputError(f"Archives such as {''.join(path.suffixes[-2:])} are not read. Unpack it, and name the map.")
    try:
        if suffix in (".zip", ".kmz"):
            return _unzipped(path, folder, check_size)
        if suffix in _COMPRESSED and not path.name.lower().endswith(_READ_COMPRESSED):
            with pa.input_stream(path) as stream, (folder / path.stem).open("wb") as file:
                while file.write(stream.read(CHUNK_BYTES)):
                    check_size(file.tell())
            return folder / path.stem
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError(f"It cannot be unpacked ({error}). Download it again, or unpack it first.") from error
    return path


def _unzipped(path: Path, folder: Path, check_size: Callable[[int], None]) -> Path:
    with zipfile.ZipFile(path) as archive:
        # macOS adds a hidden twin of every file.
        members = [one for one in archive.infolist() if not PurePosixPath(one.filename).name.startswith(".")]
        names = [one.filename for one in members]
        databases = sorted({name.partition(".gdb/")[0] + ".gdb" for name in names if ".gdb/" in name})
        maps = databases + [name for name in names if name.lower().endswith(_MAPS)]
        maps = maps or [name for name in names if name.lower().endswith(_MAPS_OR_NOTES)]
        maps = [name for name in maps if "road" in PurePosixPath(name).name.lower()] or maps
        if len(maps) != 1:
            raise InputError(f"It holds {len(maps)} maps {maps[:5]}, not one. Unpack it, and name the one meant.")
        stem = str(PurePosixPath(maps[0]).with_suffix(""))
        wanted = [one for one in members if one.filename.startswith(f"{stem}.")]
        check_size(sum(one.file_size for one in wanted))
        written = {one.filename: Path(archive.extract(one, folder)) for one in wanted}
    return written[maps[0]] if maps[0] in written else next(one for one in written.values() if one.is_file()).parent
