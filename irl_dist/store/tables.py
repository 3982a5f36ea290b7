"""A version's arrays as Parquet tables. An array with a column per slot takes the columns name/0, name/1, …"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from irl_dist.columns import to_arrow, to_numpy
from irl_dist.store.store import Store, StoredFile

Arrays = dict[str, NDArray[Any]]


def write_arrays(store: Store, folder: str, name: str, arrays: Arrays) -> StoredFile:
    columns = {}
    for key, array in arrays.items():
        if array.ndim == 1:
            columns[key] = to_arrow(array)
        else:
            by_slot = np.array(array.T, np.float32, order="C")
            columns |= {f"{key}/{slot}": to_arrow(values) for slot, values in enumerate(by_slot)}
    table = pa.Table.from_arrays(list(columns.values()), list(columns))
    return store.write_table(folder, name, table, use_dictionary=False, write_statistics=False, compression="lz4")


def read_arrays(store: Store, file: StoredFile) -> Arrays:
    """Each slot's column comes back contiguous."""
    table = store.read_table(file)
    groups: dict[str, list[str]] = {}
    for name in table.column_names:
        groups.setdefault(name.partition("/")[0], []).append(name)
    return {
        key: to_numpy(table[key]) if names == [key] else np.stack([to_numpy(table[name]) for name in names]).T
        for key, names in groups.items()
    }
