import ast
import fcntl
import os
import shutil
import subprocess
import sys

import psutil
import pytest

from irl_dist.kernel_cache import LOCK_FILE
from tests.fixtures import ROOT, wait_until

HEADER = "from irl_dist.compiling import kernel\n"
KERNELS = {
    "value.py": "VALUE = 1",
    "inner.py": f"{HEADER}from irl_dist.value import VALUE\n@kernel\ndef inner(): return VALUE",
    "outer.py": f"{HEADER}from irl_dist.inner import inner\n@kernel\ndef outer(): return inner()",
    "apart.py": f"{HEADER}@kernel\ndef apart(number): return number + number",
}
REPORT = """
from irl_dist.apart import apart
from irl_dist.outer import outer
print(outer(), apart(1), *("compiled" if one.stats.cache_misses else "loaded" for one in (outer, apart)))
"""


@pytest.fixture
def package(tmp_path):
    """An installation with a few small kernels."""
    (folder := tmp_path / "site/irl_dist").mkdir(parents=True)
    for name in ("__init__.py", "__init__.pyi", "compiling.py", "kernel_cache.py"):
        shutil.copy(ROOT / "irl_dist" / name, folder)
    for name, source in KERNELS.items():
        (folder / name).write_text(source)
    return folder


def start(package, code, prefix=(), **variables):
    command, environment = [*prefix, sys.executable, "-B", "-c", code], {"PATH": os.environ["PATH"], **variables}
    return subprocess.Popen(command, cwd=package.parent, env=environment, stdout=subprocess.PIPE, text=True)


def run(*arguments, **options):
    return start(*arguments, **options).communicate()[0].strip()


def test_a_change_compiles_just_the_kernels_that_see_it_and_their_old_caches_go(package):
    assert run(package, REPORT) == "1 2 compiled compiled"
    before = {file.name for file in package.rglob("*.nb?")}
    (package / "value.py").write_text("VALUE = 2")
    assert run(package, REPORT) == "2 2 compiled loaded"
    after = {file.name for file in package.rglob("*.nb?")}
    assert len(after) == len(before)
    assert {name.partition(".")[0] for name in before & after} == {"apart"}


def test_a_process_that_runs_through_an_upgrade_leaves_no_old_code_under_the_new_name(package):
    upgrade = "import irl_dist.value, time; time.sleep(0.05); open('irl_dist/value.py', 'w').write('VALUE = 2')"
    assert run(package, upgrade + REPORT).startswith("1 ")
    assert run(package, REPORT).startswith("2 ")


def test_processes_save_in_turn_so_that_each_signature_keeps_its_own_code(package):
    (cache := package / "__pycache__").mkdir()
    use = "from irl_dist.apart import apart; print({}, len(apart.stats.cache_misses))"
    with (cache / LOCK_FILE).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        rivals = [psutil.Process(start(package, use.format(f"apart({number})")).pid) for number in (3, 0.25)]
        wait_until(lambda: all(lock.name in [file.path for file in one.open_files()] for one in rivals), seconds=30)
        assert not list(cache.glob("*.nb?"))
    psutil.wait_procs(rivals)
    assert run(package, use.format("apart(3), apart(0.25)")) == "6 0.5 0"


def test_files_with_kernels_import_from_the_package_only_in_the_form_that_the_digest_follows():
    def is_followed(statement):
        if isinstance(statement, ast.Import):
            return not any(name.name.startswith("irl_dist") for name in statement.names)
        return not (isinstance(statement, ast.ImportFrom) and statement.level)

    sources = {file: text for file in (ROOT / "irl_dist").rglob("*.py") if "@kernel" in (text := file.read_text())}
    assert sources
    assert not [file for file, text in sources.items() if not all(map(is_followed, ast.parse(text).body))]


def test_a_read_only_installation_with_a_read_only_home_compiles_once(package, tmp_path):
    site, temp = package.parent, tmp_path / "temp"
    temp.mkdir()
    if os.getuid():
        subprocess.run(["chmod", "-R", "a-w", site], check=True)
        prefix = []
    else:  # Root writes anywhere but on a read-only mount.
        prefix = ["unshare", "--mount", "sh", "-c", 'mount --bind -o ro "$0" "$0" && cd "$0" && exec "$@"', site]
        if subprocess.run([*prefix, "true"], capture_output=True).returncode:
            pytest.skip("root cannot make a read-only mount here")
    reports = [run(package, REPORT, prefix, HOME=str(site), TMPDIR=str(temp)) for _ in range(2)]
    assert reports == ["1 2 compiled compiled", "1 2 loaded loaded"]
    assert list(temp.rglob("*.nbi"))
