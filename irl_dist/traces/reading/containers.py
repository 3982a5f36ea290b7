"""What a file's bytes are wrapped in, known by its content: a compression, or a zip archive."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

import pyarrow as pa

from irl_dist.traces.reading.files import LogFile, damaged
from irl_dist.traces.reading.layout import NoLogError
from irl_dist.traces.tally import Tally

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda stream: io.BufferedReader(pa.CompressedInputStream(stream, "zstd")),
    b"\x04\x22\x4d\x18": lambda stream: io.BufferedReader(pa.CompressedInputStream(stream, "lz4")),
}
_PARTS_OF_WORKBOOKS = {"[Content_Types].xml", "mimetype"}


def is_parquet(stream: io.BufferedReader) -> bool:
    return stream.peek(4).startswith(b"PAR1")


def is_zip(stream: io.BufferedReader) -> bool:
    return stream.peek(4).startswith(b"PK\x03\x04")


def is_compressed(stream: io.BufferedReader) -> bool:
    return stream.peek(8).startswith(tuple(_DECOMPRESSORS))


def decompressed(stream: io.BufferedReader, file: LogFile, tally: Tally) -> IO[bytes]:
    """The stream's content, or the stream itself if it is not compressed."""
    for magic, opener in _DECOMPRESSORS.items():
        if stream.peek(8).startswith(magic):
            return io.BufferedReader(_UntilCut(opener(stream), file, tally))
    return stream


def members(stream: IO[bytes], file: LogFile) -> Iterator[tuple[LogFile, io.BufferedReader]]:
    """The files of a zip archive, named as if it were a folder."""
    try:
        with zipfile.ZipFile(stream) as archive:
            if _PARTS_OF_WORKBOOKS & set(archive.namelist()):
                raise NoLogError("a workbook or a document; save it as CSV")
            for info in sorted(archive.infolist(), key=lambda info: info.filename):
                if not info.is_dir():
                    member = LogFile(f"{file.path}/{info.filename}", f"{file.name}/{info.filename}", info.file_size)
                    with archive.open(info) as content:
                        yield member, io.BufferedReader(content)  # type: ignore[arg-type]
    except (zipfile.BadZipFile, RuntimeError) as error:  # The second is for a password or an unknown method.
        raise NoLogError(f"an archive that cannot be read ({error}); unpack it") from error


class _UntilCut(io.RawIOBase):
    """What a compressed stream holds, up to where it was cut off."""

    def __init__(self, stream: Any, file: LogFile, tally: Tally) -> None:
        self.stream, self.file, self.tally = stream, file, tally

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self.stream.readinto1(buffer)
        except EOFError:
            self.tally.skipped_files[self.file.name] = "cut off; read up to the cut"
            return 0
        except (OSError, zlib.error, lzma.LZMAError) as error:
            raise damaged(self.file, error) from error
