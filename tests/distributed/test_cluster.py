"""A real cluster must give the model of a local run, whatever dies."""

import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from irl_dist import load_model
from irl_dist.buckets import bucket_store
from irl_dist.store.store import Store
from tests.distributed.runs import catch_worker, flags, join, started
from tests.fixtures import assert_only_loopback, files_of, is_alive, model_of, running_cluster

STEPS = ["Reading", "Matching", "Ranking", "Fitting regions", "Trial", "Solving regions", "Writing"]
BUSY = {
    "Reading": "ray::RegionActor.call",
    "Matching": "ray::RegionActor.call",
    "Fitting regions": "ray::RegionActor",
    "Solving regions": "ray::RegionActor",
}


@pytest.fixture(scope="module")
def cluster():
    with running_cluster(dashboard=False) as running:
        yield running


@pytest.fixture
def store(town_store, tmp_path):
    return shutil.copytree(town_store, tmp_path / "store")


def answer(town, store):
    return load_model(store).advise(lat=town.stand[1], lon=town.stand[0], time="2024-03-13T09:00")


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def test_killed_workers_and_actors_leave_the_model_the_same(town, town_store, cluster, tmp_path):
    with started("train", *flags(town, tmp_path), "--json", cluster=cluster) as run:
        for step, title in BUSY.items():
            run.await_step(step)
            catch_worker(run, cluster.nodes.node_pids.values(), title).kill()
        code, output, log = run.finish()
    assert code == 0, log
    assert json.loads(output)["version"]  # Ray's reports of the deaths are not among the results.
    assert "An actor or its data was lost" in log
    assert model_of(tmp_path) == model_of(town_store)


def test_nodes_lost_with_their_rows_and_while_fitting_and_solving_leave_the_model_the_same(town, town_store, tmp_path):
    with (
        running_cluster((1, 1, 1, 1), dashboard=False) as cluster,
        started("train", *flags(town, tmp_path), cluster=cluster) as run,
    ):
        _, *raylets = cluster.nodes.node_pids.values()

        def lose_node_of(worker):
            raylets.remove((raylet := worker.parent()).pid)
            kill([raylet, *raylet.children(recursive=True)])

        run.await_step("Reading")
        reader = catch_worker(run, raylets, BUSY["Reading"])
        reader.resume()
        run.await_step("Matching")
        lose_node_of(reader)
        for step in ("Fitting regions", "Solving regions"):
            run.await_step(step)
            lose_node_of(catch_worker(run, raylets, BUSY[step]))
        code, _, log = run.finish()
    assert code == 0, log
    assert "An actor or its data was lost" in log
    assert model_of(tmp_path) == model_of(town_store)


@pytest.mark.parametrize(
    ("difference", "complaint"),
    [
        ("os.environ['RAY_AUTH_TOKEN'] = 'stale'", "with its token in RAY_AUTH_TOKEN"),
        ("import ray; ray.__version__ = '2.0.1'", "Ray: 2.0.1 .* the cluster's releases of Python and Ray"),
    ],
)
def test_a_driver_that_cannot_join_is_told_why(cluster, difference, complaint):
    failed = join(cluster.nodes.address, first=difference, environment=cluster.environment)
    assert re.search(f"InputError: Cannot join the Ray cluster .*{complaint}", failed.stderr), failed.stderr


def test_after_sigkill_at_any_step_the_old_version_answers_and_the_next_run_finishes(
    town, town_store, store, cluster, tmp_path
):
    # Another start of the day leaves nothing to reuse, so the killed runs leave files behind.
    night = ["nightly", *flags(town, store), f"--date={town.days[-1]}", "--report=none"]
    before = answer(town, store)
    for step in STEPS:
        with started(*night, "--day-start-hour=2", cluster=cluster) as run:
            run.await_step(step)
            if step in BUSY:
                catch_worker(run, cluster.nodes.node_pids.values(), BUSY[step]).resume()
            run.kill()
            assert run.wait() == -signal.SIGKILL
        assert answer(town, store) == before
    assert len(list((store / "data").iterdir())) > 1
    with started(*night, "--slots=0,12", cluster=cluster) as run:
        code, _, log = run.finish()
    assert code == 0, log
    named = {file.path for version in Store(store).versions() for file in version.files.values()}
    assert {str(path.relative_to(store)) for path in store.rglob("*.parquet*")} == named
    assert answer(town, store) != before


def test_of_two_runs_at_once_one_publishes_and_the_other_is_turned_away(town, town_store, cluster, tmp_path):
    with started("train", *flags(town, tmp_path), cluster=cluster) as first:
        first.await_step("Reading")
        with started("nightly", *flags(town, tmp_path), cluster=cluster) as second:
            holder = catch_worker(first, cluster.nodes.node_pids.values(), "ray::RegionActor.call")
            try:
                code, _, log = second.finish()
            finally:
                holder.resume()
        assert (code, "Another run is writing" in log) == (2, True), log
        assert first.finish()[0] == 0
    assert model_of(tmp_path) == model_of(town_store)


FULL_DISK = """
set -e
store=$1 original=$2 && shift 2
mount -t tmpfs -o size=$(( $(du -sk "$original" | cut -f1) + 200 ))k tmpfs "$store"
cp -r "$original"/. "$store"
"$@" && exit 1
diff -r --exclude=records "$original" "$store"
mount -o remount,size=100m "$store"
"$@"
"""


def test_a_full_disk_leaves_the_store_as_it_was_and_the_next_run_finishes(town, town_store, tmp_path):
    mount = ["unshare", "--mount", "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk in a namespace")
    night = [
        "nightly",
        *flags(town, tmp_path),
        f"--date={town.days[-1]}",
        "--day-start-hour=2",
        "--report=none",
    ]
    script = ["bash", "-c", FULL_DISK, "bash", tmp_path, town_store, sys.executable, "-m", "irl_dist", *night]
    done = subprocess.run(["unshare", "--mount", *script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "the disk is full" in done.stderr
    assert "Traceback" not in done.stderr
    assert "Published version" in done.stdout


@pytest.mark.parametrize(("ending", "step"), [(signal.SIGINT, "Matching"), (signal.SIGTERM, "Solving regions")])
def test_a_local_run_stays_on_loopback_and_when_stopped_leaves_nothing(town, store, ending, step):
    before = files_of(store)
    with started("train", *flags(town, store), "--day-start-hour=2") as run:
        run.await_step(step)
        run.suspend()
        processes = run.children(recursive=True)
        assert_only_loopback([run, *processes])
        run.send_signal(ending)
        run.resume()
        code, _, log = run.finish()
    assert (code, "Traceback" in log) == (128 + ending, False), log
    assert not any(map(is_alive, processes))
    assert files_of(store) == before


def test_submitted_jobs_use_every_node_and_share_nothing_but_s3(town, town_store, s3_server, s3_url):
    bucket = bucket_store(s3_url.removeprefix("s3://"))
    for path in [town.roads, *town.traces.iterdir()]:
        bucket.put(str(path.relative_to(town.roads.parent)), path)
    places = [f"--traces={s3_url}/traces", f"--roads={s3_url}/roads.parquet", f"--timezone={town.timezone}"]
    with running_cluster(variables=s3_server) as cluster:

        def submit(script, *words):
            """As the manual does."""
            entry_point = ["python", script, "--config", "settings.toml", *places, *words, "--json"]
            job = cluster.submit(*entry_point, options=["--runtime-env", "jobs/runtime-env.yaml"])
            assert job.returncode == 0, job.stdout + job.stderr
            assert s3_server["AWS_SECRET_ACCESS_KEY"] not in job.stdout + job.stderr
            return json.loads(next(line for line in job.stdout.splitlines() if line.startswith("{")))

        night = "nightly.py", f"--out={s3_url}/nightly", f"--date={town.days[-1]}"
        for summary in (submit("train.py", f"--out={s3_url}/train"), submit(*night)):
            every_node = sorted(cluster.nodes.node_pids)
            assert summary["run"]["nodes"] == {"ingest": every_node, "regions": every_node}
            assert model_of(summary["store"]) == model_of(town_store)
        assert submit(*night)["outcome"] == "unchanged"
