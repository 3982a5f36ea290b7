"""Reading a graph as OSMnx saves it."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import shapely

from irl_dist.columns import to_strings
from irl_dist.errors import InputError
from irl_dist.roads.reading import limits
from irl_dist.roads.reading.geofile import Features, to_degrees
from irl_dist.roads.reading.lines import NO_STREETS


def read_graphml(path: Path) -> Features:
    try:
        graph, nodes, edges = _parse(path)
    except (ElementTree.ParseError, KeyError) as error:
        raise InputError(f"It is not whole GraphML ({error}). Save it again with OSMnx.") from error
    if not edges:
        raise InputError(NO_STREETS)
    names = dict.fromkeys(name for edge in edges for name in edge)
    columns = {name: [edge.get(name) for edge in edges] for name in names}
    shapes = shapely.from_wkt(np.array(columns.pop("geometry", [None] * len(edges)), object), "ignore")
    straight = np.flatnonzero(shapely.is_missing(shapes))
    try:
        ends = [[nodes[edges[row][end]][axis] for end in "uv" for axis in "xy"] for row in straight]
        shapes[straight] = shapely.linestrings(np.array(ends, np.float64).reshape(-1, 2, 2))
    except (KeyError, ValueError) as error:
        raise InputError(f"A node has no place ({error}). Give every node an x and a y.") from error
    texts = {name: to_strings(cells) for name, cells in columns.items()}
    table = pa.table(texts | _whole_numbers(texts, "u", "v") | _whole_numbers(texts, "edge_id"))
    return Features(table, to_degrees(shapes, graph.get("crs")), graph.get("edgedefault") == "directed")


def _parse(path: Path) -> tuple[dict[str, str], dict[str, dict[str, str]], list[dict[str, str]]]:
    names, graph, nodes, edges = {}, {}, {}, []
    for _, element in ElementTree.iterparse(path):
        tag = element.tag.rpartition("}")[2]
        if tag == "key":
            names[element.attrib["id"]] = element.get("attr.name", "")
        elif tag in ("graph", "node", "edge"):
            data = {names[item.attrib["key"]]: item.text for item in element.iterfind("{*}data") if item.text}
            if tag == "graph":
                graph = data | element.attrib
            elif tag == "node":
                nodes[element.attrib["id"]] = data
            else:
                edges.append(data | {"u": element.attrib["source"], "v": element.attrib["target"]})
                limits.check_road_count(len(edges))
            element.clear()
    return graph, nodes, edges


def _whole_numbers(texts: dict[str, pa.Array], *names: str) -> dict[str, pa.Array]:
    """These columns as integers, if that loses nothing. GraphML holds every id as text."""
    try:
        numbers = {name: texts[name].cast(pa.int64()) for name in names if name in texts}
    except pa.ArrowInvalid:
        return {}
    return numbers if all(numbers[name].cast(pa.string()).equals(texts[name]) for name in numbers) else {}
