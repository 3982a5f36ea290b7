import fcntl
import os
import shutil
import subprocess
import sys

import pytest

from tests.fixtures import ROOT

WORKER = """
import irl_dist.distributed
from irl_dist.compiling import compile_in_turn
from irl_dist.taxi.simulation import uniform

compile_in_turn()
print("ready", flush=True)
input()
uniform(1)
print("compiled" if uniform.stats.cache_misses else "loaded", uniform.stats.cache_path)
"""


def race(workers, prefix=(), **options):
    """What each of some processes did, when all asked for a kernel at one moment."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    started = [subprocess.Popen([*prefix, sys.executable, "-c", WORKER], **pipes, **options) for _ in range(workers)]
    assert [process.stdout.readline() for process in started] == ["ready\n"] * workers
    for process in started:
        print(file=process.stdin, flush=True)
    return sorted(process.communicate()[0].split() for process in started)


def test_one_cold_worker_compiles_and_the_others_load(tmp_path):
    done = race(3, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert [what for what, _ in done] == ["compiled", "loaded", "loaded"]


def test_a_cached_kernel_is_loaded_while_another_process_loads_it(tmp_path):
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}}
    race(1, **options)
    with next(tmp_path.rglob("uniform.lock")).open() as lock:
        fcntl.lockf(lock, fcntl.LOCK_SH)
        assert race(1, ["timeout", "60"], **options)[0][:1] == ["loaded"]


def test_a_read_only_installation_with_a_read_only_home_compiles_once(tmp_path):
    site, temp = tmp_path / "site", tmp_path / "temp"
    shutil.copytree(ROOT / "irl_dist", site / "irl_dist", ignore=shutil.ignore_patterns("__pycache__"))
    temp.mkdir()
    if os.getuid():
        subprocess.run(["chmod", "-R", "a-w", site], check=True)
        prefix = []
    else:  # Root writes anywhere but on a read-only mount.
        prefix = [
            "unshare",
            "--mount",
            "sh",
            "-c",
            'mount --bind -o ro "$0" "$0" && cd "$0" && exec "$@"',
            site,
        ]
        if subprocess.run([*prefix, "true"], capture_output=True).returncode:
            pytest.skip("root cannot make a read-only mount here")
    options = {"cwd": site, "env": {"PATH": os.environ["PATH"], "HOME": str(site), "TMPDIR": str(temp)}}
    [(first, folder)], [(second, _)] = race(1, prefix, **options), race(1, prefix, **options)
    assert (first, second) == ("compiled", "loaded")
    assert folder.startswith(str(temp))
