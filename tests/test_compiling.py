import os
import shutil
import subprocess
import sys

import pytest

from tests.fixtures import ROOT

WORKER = """
import irl_dist.distributed
from irl_dist.planning.simulation import uniform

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


def test_a_kernel_is_compiled_again_when_a_file_that_it_inlines_changes(tmp_path):
    package = tmp_path / "irl_dist"
    shutil.copytree(ROOT / "irl_dist", package, ignore=shutil.ignore_patterns("__pycache__"))
    header = "from irl_dist.compiling import kernel\n"
    (package / "inner.py").write_text(f"{header}from irl_dist.value import VALUE\n@kernel\ndef inner(): return VALUE")
    (package / "outer.py").write_text(f"{header}from irl_dist.inner import inner\n@kernel\ndef outer(): return inner()")

    def run(value):
        (package / "value.py").write_text(f"VALUE = {value}")
        code = "from irl_dist.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, text=True).split()

    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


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
