import os
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from irl_dist.buckets import bucket_store
from irl_dist.errors import IrlDistError
from irl_dist.roads.reading.read import read_roads
from irl_dist.settings.logs import LogSettings
from irl_dist.store import layout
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


@pytest.fixture
def failing_server(monkeypatch):
    """An empty bucket that first answers with the statuses in `failures`, and notes who signed each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.signatures.append(self.headers["Authorization"])
            self.send_response(server.failures.pop() if server.failures else 404)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.failures, server.signatures = [], []
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "the-key")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "the-secret")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def handed(failing_server, monkeypatch):
    """The options with which clients are asked for. None is made, so nothing can be called."""
    options = []
    monkeypatch.setattr("obstore.store.S3Store.from_url", lambda _, **given: options.append(given))
    return options


def test_a_run_of_503s_is_ridden_out(failing_server, monkeypatch, caplog):
    monkeypatch.setattr("irl_dist.store.bucket.SILENCE_S", 0.2)
    failing_server.failures += [503] * 8
    assert not Store("s3://fleet/store").exists()
    assert len(failing_server.signatures) == 9
    assert "does not answer" in caplog.text


def test_retries_outlast_a_minute_and_come_before_a_rival_takes_the_lease(handed):
    bucket_store("fleet")
    retries = handed[0]["retry_config"]
    assert retries["retry_timeout"] > timedelta(minutes=1)
    assert retries["max_retries"] * timedelta(seconds=0.1) > retries["retry_timeout"]  # obstore's shortest wait
    assert retries["backoff"]["max_backoff"].total_seconds() < layout.LOCK_POLLS * layout.LOCK_POLL_S / 2


def test_a_key_that_ends_in_a_line_break_is_the_key(failing_server, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "the-key\n")
    assert not Store("s3://fleet/store").exists()
    assert "Credential=the-key/" in failing_server.signatures[0]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AWS_ENDPOINT_URL", "127.0.0.1:9000"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:99999"),
        ("AWS_ACCESS_KEY_ID", "two\nlines"),
        ("AWS_REGION", "eu west"),
    ],
)
def test_a_malformed_variable_is_named(handed, monkeypatch, read, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(IrlDistError, match=f"{name} (is not|holds)"):
        read("s3://fleet/roads.parquet")
    assert not handed


@pytest.mark.parametrize("prefix", ["store#2", "store?", "a\nb", "a/../b"])
def test_an_address_that_would_be_taken_for_another_is_refused(handed, prefix):
    with pytest.raises(IrlDistError, match="cannot hold"):
        Store(f"s3://fleet/{prefix}").exists()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AWS_SKIP_SIGNATURE", "false"),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "without-a-role"),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "without-a-token"),
    ],
)
def test_half_a_source_of_credentials_does_not_open_the_metadata_service(handed, monkeypatch, name, value):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv(name, value)
    with pytest.raises(PermissionError, match="no credentials"):
        bucket_store("fleet")
    assert not handed
    monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")
    bucket_store("fleet")
    assert handed[0]["config"]["skip_signature"] is True
