import numpy as np
import pyarrow as pa
import pytest

from irl_dist.roads.network import Network
from irl_dist.traces.matching.chart import build_chart


def diagonal(lon, lat, span):
    ends = (np.array([lon, lon + span]) + 180) % 360 - 180, np.array([lat, lat + span])
    return Network.from_lines(pa.table({"edge_id": [0], "u": [0], "v": [1]}), *ends, np.array([0, 2]))


@pytest.mark.parametrize(
    ("lon", "lat", "span"), [(-122.5, 37.6, 0.3), (179.9, -17, 0.2), (15.5, 78, 0.001), (10, 50, 6)]
)
def test_the_chart_agrees_with_pyproj_over_the_network_and_just_beyond(lon, lat, span):
    network = diagonal(lon, lat, span)
    east, north = np.random.default_rng(0).uniform(-0.001, span + 0.001, (2, 500))
    places = (lon + east + 180) % 360 - 180, lat + north
    assert build_chart(network).to_metres(*places) == pytest.approx(np.array(network.project(*places)), abs=0.1)


def test_places_elsewhere_or_of_no_number_stay_far_from_the_network():
    chart = build_chart(diagonal(10, 50, 0.1))
    x, y = chart.to_metres(np.array([-170, 50, 11, np.nan, 10]), np.array([-50, 10, 50, 50, np.inf]))
    assert np.isfinite(x + y).all()
    assert (np.hypot(x, y) > 50_000).all()
