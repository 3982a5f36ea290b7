import pytest

from irl_dist.buckets import bucket_store
from irl_dist.errors import IrlDistError
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.logs import LogSettings
from irl_dist.store.store import Store
from irl_dist.traces.batches import vehicle_batches
from irl_dist.traces.logs import plan_logs

READERS = [read_roads, lambda url: plan_logs(url, LogSettings()), lambda url: Store(url).exists()]


def test_logs_and_roads_read_the_same_from_a_real_server(town, s3_url):
    def fixes(source):
        return [batch.fingerprint() for batch, _ in vehicle_batches(plan_logs(source, LogSettings()))]

    for path in [town.roads, *town.traces.iterdir()]:
        bucket_store(s3_url.removeprefix("s3://")).put(f"my town/{path.name}", path)
    assert fixes(f"{s3_url}/my town/*.csv") == fixes(town.traces)
    assert read_roads(f"{s3_url}/my town/roads.parquet").fingerprint == read_roads(town.roads).fingerprint


@pytest.mark.parametrize("read", READERS)
def test_a_refused_key_is_explained_and_not_shown(s3_url, monkeypatch, read):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "unknown-key-id")
    with pytest.raises(IrlDistError, match="AWS_") as refusal:
        read(f"{s3_url}/roads.parquet")
    assert "unknown-key-id" not in str(refusal.value)


@pytest.mark.parametrize("read", READERS)
def test_without_keys_or_a_metadata_service_no_client_is_made(s3_url, monkeypatch, read):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setattr("obstore.store.S3Store", None)
    with pytest.raises(IrlDistError, match="no credentials"):
        read(f"{s3_url}/roads.parquet")
