import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import ray

from irl_dist.distributed.connection import launch
from irl_dist.distributed.private import authentication
from irl_dist.distributed.signals import uninterrupted
from tests.distributed.runs import join
from tests.fixtures import ROOT, assert_only_loopback, free_ports, is_alive, wait_until

DRIVER = """
import json, os, sys
from irl_dist.distributed.connection import launch

def surroundings():
    import pyarrow, ray
    hooked = bool(ray.get_runtime_context().runtime_env)
    return [pyarrow.cpu_count(), os.environ["OPENBLAS_NUM_THREADS"], os.environ["HOME"], hooked]

before = dict(os.environ)
with launch(workers=1) as connect, connect() as pool:
    print(json.dumps([pool.cpus, *pool.map(surroundings, [()])[0]]), file=sys.__stdout__, flush=True)
    sys.stdin.readline()
assert os.environ.keys() - before.keys() <= {"RAY_AUTH_MODE", "RAY_AUTH_TOKEN"}
"""
OWN_HABITS = """
import os
os.environ.update(RAY_AUTH_MODE="token", RAY_RUNTIME_ENV_HOOK="__main__.hook")
import ray
def hook(runtime_env):
    return {"env_vars": {"HOOKED": "1"}}
"""
# Every Python process of the run loads this. It stops and notes any attempt to look up or reach another machine.
WATCH = """
import os, socket, sys

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "::ffff:127.0.0.1", "localhost"):
        with open(os.path.join(os.path.dirname(__file__), "contacted"), "a") as notes:
            print(host, file=notes)
        raise socket.gaierror

sys.addaudithook(watch)
"""
# Ray calls the hook in the middle of `ray.init`.
INTERRUPTED = """
import os, signal, sys, time
from irl_dist.distributed.connection import launch

os.environ["RAY_RUNTIME_ENV_HOOK"] = "__main__.press_ctrl_c"
def press_ctrl_c(runtime_env):
    os.kill(os.getpid(), signal.SIGINT)

try:
    with launch(workers=1) as connect:
        import ray
        with connect():
            time.sleep(60)
except KeyboardInterrupt:
    try:
        ray.put(1)
    except ray.exceptions.RaySystemError:
        sys.exit(130)
"""


@contextmanager
def driver_of(code):
    """With an empty home and temporary folder, and Ray's address set to another cluster."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as site:
        Path(site, "sitecustomize.py").write_text(WATCH)
        places = {"PATH": os.environ["PATH"], "PYTHONPATH": site, "HOME": home, "TMPDIR": home}
        with psutil.Popen(
            [sys.executable, "-c", code],
            env=places | {"RAY_ADDRESS": f"127.0.0.1:{free_ports(1)[0]}"},
            cwd=ROOT,
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as driver:
            yield driver, home
        assert not list(Path(home).iterdir())
        assert not [notes.read_text() for notes in Path(site).glob("contacted")]


@pytest.mark.parametrize(("first", "is_killed"), [("", True), (OWN_HABITS, False)], ids=["killed", "Ray imported"])
def test_a_local_run_is_private_and_silent_and_leaves_nothing(first, is_killed):
    with driver_of(first + DRIVER) as (driver, home):
        assert json.loads(driver.stdout.readline()) == [1, 1, "1", home, False]
        started = driver.children(recursive=True)
        assert_only_loopback([driver, *started])
        [api_server] = [
            one.environ() for one in started if any(word.endswith("dashboard.py") for word in one.cmdline())
        ]
        assert Path(api_server["HOME"], "ray_bootstrap_config.yaml").exists()
        assert (api_server["RAY_USAGE_STATS_ENABLED"], api_server["RAY_AUTH_MODE"]) == ("0", "token")

        if is_killed:
            driver.kill()
        assert driver.communicate(timeout=60) == (b"", b"")
        if is_killed:
            wait_until(lambda: not any(map(is_alive, started)))
        else:
            assert driver.wait() == 0
        assert not any(map(is_alive, started))


def test_ctrl_c_while_ray_starts_ends_in_order_and_a_stray_call_starts_no_other():
    with driver_of(INTERRUPTED) as (driver, _):
        assert driver.communicate(timeout=50) == (b"", b"")
        assert driver.wait() == 130


def test_a_signal_waits_for_the_end_of_an_uninterrupted_block():
    events = []
    before = signal.signal(signal.SIGTERM, lambda *_: events.append("signal"))
    try:
        with uninterrupted():
            signal.raise_signal(signal.SIGTERM)
            events.append("end")
    finally:
        signal.signal(signal.SIGTERM, before)
    assert events == ["end", "signal"]


def test_the_users_own_token_is_kept_and_otherwise_each_is_fresh(monkeypatch, tmp_path):
    monkeypatch.delenv("RAY_AUTH_TOKEN")
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(tmp_path / "token"))
    assert authentication() != authentication()
    (tmp_path / "token").write_text("own\n")
    assert authentication()["RAY_AUTH_TOKEN"] == "own"


def test_an_older_ray_that_was_imported_without_a_token_is_refused_before_anything_starts():
    failed = join(None, first="del os.environ['RAY_AUTH_MODE']; import ray; ray.__version__ = '2.60.1'")
    assert "InputError: Ray 2.60.1 was imported without token authentication" in failed.stderr


def test_no_command_imports_ray_before_it_has_set_what_ray_reads_on_import():
    code = "import sys, irl_dist.cli.app as app; from irl_dist import *; app.build_app(); print('ray' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_ray_that_is_already_up_is_used_and_left_up(local_ray):
    with launch(workers=1) as connect, connect() as pool:
        assert (pool.cpus, local_ray.cpus) == (1, 2)
    assert ray.get(ray.put(7)) == 7


def test_an_address_where_nothing_listens_is_refused_by_name():
    address = f"127.0.0.1:{free_ports(1)[0]}"
    assert f"InputError: Cannot reach --address {address}" in join(address).stderr
