import json
import struct
import zipfile

import pyarrow as pa
import pyogrio
import pytest
import shapely

from irl_dist.errors import InputError
from irl_dist.roads.reading import limits
from irl_dist.roads.reading.read import read_roads
from tests.roads.maps import CROSS, degrees, drawn, frame, line, save, write_osm

STREET = frame([line(CROSS[1], CROSS[2])], name=["新闻路"], oneway=["yes"])
DRAWN = [(CROSS[1], CROSS[2])]


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for file in files:
            archive.write(file, f"city/{file.name}")
            archive.writestr(f"__MACOSX/city/._{file.name}", "")
    return path


@pytest.mark.parametrize("name", ["m.geojson.gz", "m.geojsonl.zst", "m.gpkg.bz2", "m.osm.zst"])
def test_a_compressed_map_is_read(tmp_path, name):
    plain = (tmp_path / name).with_suffix("")
    write_osm(plain, CROSS, {7: ([1, 2], {"oneway": "yes"})}) if plain.suffix == ".osm" else save(STREET, plain)
    with pa.output_stream(tmp_path / name) as stream:
        stream.write(plain.read_bytes())
    assert drawn(read_roads(tmp_path / name)) == DRAWN


def test_a_zip_gives_its_one_map_of_roads(tmp_path):
    save(STREET.to_crs(3763), tmp_path / "roads.shp")
    save(frame([line(CROSS[3], CROSS[4])]), tmp_path / "rivers.shp")
    assert drawn(read_roads(zipped(tmp_path / "a.zip", list(tmp_path.iterdir())))) == DRAWN
    with pytest.raises(InputError, match="2 maps"):
        read_roads(zipped(tmp_path / "b.zip", [tmp_path / "rivers.shp", save(STREET, tmp_path / "m.gpkg")]))


def test_the_limit_on_size_holds_for_what_is_unpacked(tmp_path, monkeypatch):
    with pa.output_stream(tmp_path / "m.geojson.gz") as stream:
        stream.write(b" " * 100_000)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(InputError, match="over the limit"):
        read_roads(tmp_path / "m.geojson.gz")


def test_arcs_are_drawn_as_lines(tmp_path):
    arc = struct.pack("<BII6d", 1, 8, 3, *degrees(*CROSS[1]), *degrees(*CROSS[3]), *degrees(*CROSS[2]))
    table = pa.table({"oneway": ["yes"], "geometry": [arc]})
    pyogrio.write_arrow(table, tmp_path / "m.gpkg", geometry_name="geometry", geometry_type="Unknown", crs="EPSG:4326")
    assert read_roads(tmp_path / "m.gpkg").length_m == pytest.approx(
        [314], rel=0.03
    )  # A circle in degrees is an ellipse.


def test_the_remedy_for_a_shapefile_of_unknown_encoding_works(tmp_path):
    STREET.to_file(tmp_path / "m.shp", encoding="GBK")
    (tmp_path / "m.cpg").unlink()
    with pytest.raises(InputError, match=r"m\.cpg.*GBK"):
        read_roads(tmp_path / "m.shp")
    (tmp_path / "m.cpg").write_text("GBK\n")
    assert read_roads(tmp_path / "m.shp").attributes["name"].to_pylist() == ["新闻路"]


@pytest.mark.parametrize("cell", [f'"SRID=4326;{STREET.geometry[0]}"', shapely.to_wkb(STREET.geometry[0], hex=True)])
def test_csv_from_postgis_is_read_and_an_open_quote_is_refused(tmp_path, cell):
    (tmp_path / "m.csv").write_text(f"Streets\n\noneway;the_geom;name\nyes;{cell};High\n")
    assert drawn(read_roads(tmp_path / "m.csv")) == DRAWN
    (tmp_path / "m.csv").write_text(f'oneway;the_geom;name\nyes;{cell};"High\nyes;{cell};Low\n')
    with pytest.raises(InputError, match=r"Line 2 .* quote open"):
        read_roads(tmp_path / "m.csv")


@pytest.mark.parametrize(("name", "message"), [("m.json", "out:xml"), ("m.7z", "Unpack it"), ("m.zip", "unpacked")])
def test_other_containers_are_refused_with_their_cause(tmp_path, name, message):
    (tmp_path / name).write_text(json.dumps({"version": 0.6, "elements": [{"type": "way", "id": 1}]}))
    with pytest.raises(InputError, match=message):
        read_roads(tmp_path / name)
