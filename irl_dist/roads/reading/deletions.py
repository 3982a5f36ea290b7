"""What an editor's or a history's XML marks as deleted. osmium reads neither `action`, nor the tags that went."""

from pathlib import Path
from typing import Any
from xml.parsers import expat

import pyarrow as pa

CHUNK_BYTES = 1 << 22
_MARKS = (b"action=", b'visible="false', b"visible='false")


class Deletions:
    def __init__(self, path: Path, is_xml: bool) -> None:
        self._last_version: dict[tuple[str, int], int] = {}
        if is_xml and _has_marks(path):  # Searching for them is many times quicker than parsing.
            parser = expat.ParserCreate()
            parser.StartElementHandler = self._note
            with pa.input_stream(path) as stream:
                parser.ParseFile(stream)

    def __contains__(self, item: Any) -> bool:
        """Whether this version of a node, way or relation is deleted, or a later one."""
        return item.deleted or item.version <= self._last_version.get((item.type_str(), item.id), -1)

    def _note(self, element: str, values: dict[str, str]) -> None:
        if "id" in values and (values.get("action") == "delete" or values.get("visible") == "false"):
            self._last_version[element[0], int(values["id"])] = int(values.get("version", 0))


def _has_marks(path: Path) -> bool:
    text = b""
    with pa.input_stream(path) as stream:
        while chunk := stream.read(CHUNK_BYTES):
            text = text[-max(map(len, _MARKS)) :] + chunk
            if any(mark in text for mark in _MARKS):
                return True
    return False
