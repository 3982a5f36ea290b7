import pytest
import shapely

from irl_dist.errors import InputError
from irl_dist.roads.reading.avoid import avoided_roads
from tests.roads.maps import both_ways, degrees, ends, frame, grid, line, network_of, save

PLACES, STREETS = grid(4)


@pytest.fixture(scope="module")
def network():
    names = ["Rua Nova; Töölö", "Rua Nova", "Smith, John"] + [None] * 21
    source_ids = [f"{2**53 + 1};8", str(2**53)] + ["9"] * 22
    return network_of(PLACES, both_ways(STREETS), name=names * 2, source_ids=source_ids * 2)


def avoided(network, path):
    return {road for road, is_avoided in zip(ends(network), avoided_roads(network, path), strict=True) if is_avoided}


@pytest.mark.parametrize(
    ("shape", "streets"),
    [
        (shapely.box(*degrees(80, 80), *degrees(120, 120)), [(4, 5), (5, 6), (1, 5), (5, 9)]),
        (shapely.box(*degrees(130, 99), *degrees(140, 199)), [(5, 6)]),
        (line((-5, 104), (205, 95)), [(4, 5), (5, 6)]),
        (line((120, 100), (180, 100)), [(5, 6)]),
        (shapely.MultiLineString([line((100, 100), (140, 100)), line((140, 100), (180, 100))]), [(5, 6)]),
        (shapely.Point(degrees(150, 105)), [(5, 6)]),
    ],
)
def test_shapes_close_the_roads_that_they_cover_and_not_those_that_cross(network, tmp_path, shape, streets):
    path = save(frame([shape], name=["Market day"]).to_crs(3763), tmp_path / "a.gpkg")
    assert avoided(network, path) == set(both_ways(streets))


@pytest.mark.parametrize(
    ("text", "roads"),
    [
        ("edge_id\n1\n24\n", [(1, 2), (1, 0)]),
        ("\ufeffClosed this week;\r\n\r\n Edge_ID ;reason\r\n 1;works\r\n;\r\n", [(1, 2)]),
        (f"osm_id\n{2**53 + 1}\n", both_ways([(0, 1)])),
        ("name\nTÖÖLÖ\n", both_ways([(0, 1)])),
        ("name\nTo\u0308o\u0308lo\u0308\n", both_ways([(0, 1)])),
        ("Edge ID,Name\n1.0,Rua Nova\n", [(1, 2)]),
        ("name\nrua nova", both_ways([(0, 1), (1, 2)])),
        ('name\n"Smith, John"', both_ways([(2, 3)])),
        ("name\nSmith, John", both_ways([(2, 3)])),
        ("edge_id\tname\n1\tRua Nova\n\tTöölö\n", [(1, 2), (0, 1), (1, 0)]),
        (f'wkt\n"{line((0, 0), (100, 0)).wkt}"', both_ways([(0, 1)])),
    ],
)
def test_a_list_closes_roads_by_id_or_name(network, tmp_path, text, roads):
    (tmp_path / "a.csv").write_text(text, "utf-8", newline="")
    assert avoided(network, tmp_path / "a.csv") == set(roads)


def test_shapes_count_and_the_ids_beside_them_do_not(network, tmp_path):
    path = save(frame([line(PLACES[1], PLACES[2])], edge_id=[7]), tmp_path / "a.geojson")
    assert avoided(network, path) == {(1, 2), (2, 1)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name\nRua Nova\nRua Velha", "No road has the name 'Rua Velha', which its line 3"),
        ("edge_id\n99", "No road has the edge_id '99'"),
        ("1\n2", "no known header"),
        ("edge_id\n", "lists no road"),
        ("wkt\nPOINT (38.73 -9.15)", "covers no road"),
        ("wkt\nPOINT (-9.15 38.73)\nPOLYGON", "line 3 has no valid shape"),
        (f"wkt\n{line((0, 0), (100, 0))}\n\n{shapely.Point(degrees(50, 50))}", "line 4 covers no road"),
        (f"wkt\n{line((50, 30), (50, 130))}\n{line((0, 0), (100, 0))}", "line 2 covers no road"),
        (f"wkt\n{line((0, 0), (100, 0))}\n{line((30, 50), (70, 50)).buffer(1e-5)}", "line 3 covers no road"),
        ('name,why\nRua Nova,"works\nTöölö,market\n', "Line 2 .* quote open"),
        ("name,why\nRua Nova,works\n,Töölö\n", "line 3 names no road"),
        pytest.param("wkt\n" + "GEOMETRYCOLLECTION(" * 50_000, "over 100 collections", id="nested"),
        ("source_id\n9\n8\n9007199254740992", "leaves no roads"),
    ],
)
def test_a_list_that_cannot_be_meant_is_refused(network, tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        avoided_roads(network, tmp_path / "a.csv")


def test_a_huge_file_is_refused_unread(network, tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(1_500_000_000)
    with pytest.raises(InputError, match="over the limit of 67,108,864"):
        avoided_roads(network, tmp_path / "a.csv")


def test_deeply_nested_geojson_is_refused(network, tmp_path):
    (tmp_path / "a.geojson").write_text('{"type":"GeometryCollection","geometries":[' * 9000 + "]}" * 9000)
    with pytest.raises(InputError, match="cannot be read as a map"):
        avoided_roads(network, tmp_path / "a.geojson")


def test_osm_ids_are_never_taken_for_edge_ids(tmp_path):
    (tmp_path / "a.csv").write_text("osm_id\n3\n")
    with pytest.raises(InputError, match="which the road file lacks"):
        avoided_roads(network_of(PLACES, both_ways(STREETS)), tmp_path / "a.csv")


def test_a_roads_copies_are_avoided_with_it(tmp_path):
    (tmp_path / "a.csv").write_text("edge_id\n0\n")
    network = network_of(PLACES, [*both_ways(STREETS), STREETS[0]])
    assert avoided_roads(network, tmp_path / "a.csv").nonzero()[0].tolist() == [0, 48]
