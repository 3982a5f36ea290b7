from xml.etree import ElementTree

import pytest
from pyproj import Transformer

from irl_dist.errors import InputError
from irl_dist.roads.reading.read import read_roads
from tests.roads.maps import CROSS, degrees, drawn, ends, line

BIG = 2**53 + 1


def write_graphml(path, edges, crs="epsg:4326"):
    def data(values):
        return "".join(f'<data key="k{name}">{value}</data>' for name, value in values.items())

    to_crs = Transformer.from_crs(4326, crs, always_xy=True).transform
    names = ("crs", "x", "y", "osmid", "name", "highway", "oneway", "geometry")
    parts = [f'<key id="k{name}" attr.name="{name}" attr.type="string"/>' for name in names]
    parts.append(f'<graph edgedefault="directed">{data({"crs": crs})}')
    for node, place in CROSS.items():
        x, y = to_crs(*degrees(*place))
        parts.append(f'<node id="{BIG + node}">{data({"x": x, "y": y})}</node>')
    parts += [f'<edge source="{BIG + u}" target="{BIG + v}" id="0">{data(values)}</edge>' for u, v, values in edges]
    path.write_text(f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{"".join(parts)}</graph></graphml>')
    return path


def test_an_osmnx_graph_keeps_its_directions_lists_and_shapes(tmp_path):
    street = {
        "oneway": False,
        "osmid": [5, BIG],
        "name": ["A", "B's"],
        "highway": ["residential", "tertiary"],
    }
    bent = {"oneway": True, "highway": "primary", "geometry": line(CROSS[2], (50, 50), CROSS[0]).wkt}
    edges = [(1, 0, street), (0, 1, street), (0, 2, bent), (0, 3, {"highway": ["service", "footway"]})]
    network = read_roads(write_graphml(tmp_path / "m.graphml", edges))
    assert ends(network) == [(BIG + 1, BIG), (BIG, BIG + 1), (BIG, BIG + 2)]
    assert drawn(network)[2] == (CROSS[0], (50, 50), CROSS[2])
    row = network.attributes.to_pylist()[0]
    assert (row["name"], row["highway"], row["source_ids"]) == ("A; B's", "tertiary", f"5;{BIG}")


def test_a_projected_graph_is_reprojected_and_its_chains_are_merged(tmp_path):
    network = read_roads(write_graphml(tmp_path / "m.graphml", [(1, 0, {}), (0, 2, {})], crs="epsg:32629"))
    assert drawn(network) == [(CROSS[1], CROSS[0], CROSS[2])]


def test_an_edge_to_a_missing_node_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no place"):
        read_roads(write_graphml(tmp_path / "m.graphml", [(1, 9, {})]))


def test_shenzhen_has_the_length_that_osmnx_measured(real_data):
    path = real_data / "roads/Shenzhen-Futian.graphml"
    root = ElementTree.parse(path)
    names = {key.get("id"): key.get("attr.name") for key in root.iterfind("{*}key")}
    edges = [{names[item.get("key")]: item.text for item in edge} for edge in root.iterfind(".//{*}edge")]
    streets = [
        edge
        for edge in edges
        if not any(
            word in edge["highway"] for word in ("foot", "steps", "path", "pedestrian", "cycle", "corridor", "track")
        )
        and not any(
            word in edge.get("access", "") + " " + edge.get("service", "")
            for word in ("no", "private", "parking", "drive", "customers")
        )
    ]
    assert read_roads(path).length_m.sum() == pytest.approx(sum(float(edge["length"]) for edge in streets), rel=0.005)
