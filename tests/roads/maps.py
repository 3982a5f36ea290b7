"""Small maps for tests. Places are metres east and north of a point near Lisbon."""

from xml.sax.saxutils import quoteattr

import geopandas
import numpy as np
import pyarrow as pa
import shapely
from pyproj import Transformer

from irl_dist.roads.network import Network

_LOCAL = Transformer.from_pipeline("+proj=tmerc +lon_0=-9.15 +lat_0=38.73 +ellps=WGS84")

# Node 0 is a crossroads, with an arm to the west (1), east (2), north (3) and south (4).
CROSS = {0: (0, 0), 1: (-100, 0), 2: (100, 0), 3: (0, 100), 4: (0, -100)}


def degrees(x, y):
    return _LOCAL.transform(x, y, direction="INVERSE")


def metres(lon, lat):
    return _LOCAL.transform(lon, lat)


def line(*places):
    return shapely.LineString([degrees(*place) for place in places])


def frame(shapes, **columns):
    return geopandas.GeoDataFrame(columns, geometry=list(shapes), crs=4326)


def save(table, path):
    table.to_parquet(path) if path.suffix == ".parquet" else table.to_file(path)
    return path


def network_of(places, paths, banned=None, **columns):
    """A road along each path of node ids."""
    ids = {"edge_id": range(len(paths)), "u": [path[0] for path in paths], "v": [path[-1] for path in paths]}
    lon, lat = degrees(*np.array([places[node] for path in paths for node in path], float).T)
    return Network.from_lines(pa.table(ids | columns), lon, lat, np.cumsum([0, *map(len, paths)]), banned)


def grid(size, block_m=100):
    """The places of a square grid's nodes, and its streets from one node to the next."""
    places = {size * row + column: (column * block_m, row * block_m) for row in range(size) for column in range(size)}
    eastward = [(node, node + 1) for node in places if (node + 1) % size]
    return places, eastward + [(node, node + size) for node in places if node + size in places]


def both_ways(paths):
    return [*paths, *(path[::-1] for path in paths)]


def ends(network):
    return list(zip(network.attributes["u"].to_pylist(), network.attributes["v"].to_pylist(), strict=True))


def drawn(network):
    """Each road's points, to the metre."""
    points = [(round(x), round(y)) for x, y in zip(*metres(network.lon, network.lat), strict=True)]
    return [
        tuple(points[first:last]) for first, last in zip(network.point_start, network.point_start[1:], strict=False)
    ]


def banned(network):
    """The banned turns, each as the three nodes that it would pass."""
    nodes = ends(network)
    legal = set(zip(network.turn_from.tolist(), network.turn_to.tolist(), strict=True))
    return {
        (u, v, w)
        for one, (u, v) in enumerate(nodes)
        for other, (start, w) in enumerate(nodes)
        if start == v and (one, other) not in legal
    }


def write_osm(path, places, ways, relations=(), node_tags=None, nodes_last=False):
    """`ways` maps an id to (nodes, tags). A relation is (tags, from way, via node or ways, to way)."""

    def tagged(tags):
        return "".join(f"<tag k={quoteattr(key)} v={quoteattr(value)}/>" for key, value in tags.items())

    nodes = [
        '<node id="{}" lon="{:.7f}" lat="{:.7f}">{}</node>'.format(
            node, *degrees(*place), tagged((node_tags or {}).get(node, {}))
        )
        for node, place in places.items()
    ]
    rest = []
    for way, (refs, tags) in ways.items():
        members = "".join(f'<nd ref="{ref}"/>' for ref in refs)
        rest.append(f'<way id="{way}">{members}{tagged({"highway": "residential"} | tags)}</way>')
    for number, (tags, source, via, target) in enumerate(relations, start=1):
        through = [("way", way, "via") for way in via] if isinstance(via, list) else [("node", via, "via")]
        roles = [("way", source, "from"), *through, ("way", target, "to")]
        members = "".join('<member type="{}" ref="{}" role="{}"/>'.format(*role) for role in roles)
        rest.append(f'<relation id="{number}">{members}{tagged({"type": "restriction"} | tags)}</relation>')
    body = "\n".join(rest + nodes if nodes_last else nodes + rest)
    path.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n<osm version="0.6">\n{body}\n</osm>', "utf-8")
    return path


def with_ids(places, paths, **columns):
    shapes = [line(*(places[node] for node in path)) for path in paths]
    return frame(shapes, u=[path[0] for path in paths], v=[path[-1] for path in paths], **columns)
