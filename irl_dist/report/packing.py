"""Arrays and JSON as compressed text, which static/unpack.js reads back."""

import base64
import json
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(array: NDArray[Any]) -> dict[str, Any]:
    """Bytes of equal weight go together, which compresses better."""
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).ravel()
    planes = flat.view(np.uint8).reshape(-1, flat.itemsize).T
    return {"packed": flat.dtype.name, "bytes": _deflated(planes.tobytes())}


def pack_columns(array: NDArray[Any]) -> dict[str, Any]:
    """[rows, slots] as a list of columns. Finer slots often share one, which is then packed once."""
    distinct: dict[bytes, int] = {}
    which = [distinct.setdefault(column.tobytes(), len(distinct)) for column in array.T]
    return pack(np.frombuffer(b"".join(distinct), array.dtype)) | {"columns": which, "rows": len(array)}


def pack_json(content: object) -> dict[str, str]:
    return {"packed": "json", "bytes": _deflated(json.dumps(content, separators=(",", ":")).encode())}


def _deflated(content: bytes) -> str:
    # Higher levels take three times as long to save a few percent.
    return base64.b64encode(zlib.compress(content, 4)).decode()
