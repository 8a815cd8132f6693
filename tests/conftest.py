import compileall
import fcntl
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

# Set before NumPy loads. Further threads would only spin, since each core has a worker already.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pytest
from harness import ROOT, Project, collapsed_settings, problem, start
from hypothesis import settings

from widthwise.models import drawn_limit
from widthwise.models.network import Network
from widthwise.samplers.hmc.settings import HmcSettings
from widthwise.samplers.nuts.device import start_jax
from widthwise.store.layout import Store

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

PACKAGE = ROOT / "src" / "widthwise"
FULL_LIMITS = {name: getattr(drawn_limit, name) for name in ("_FEWEST_GRADIENTS", "_MOST_GRADIENTS")}
# Each group is one worker's. While the first compiles the collapsed sampler, the second has no need of it.
FIRST_GROUPS = ["slurm", "nuts", "packed"]
# The quickest tests come last, so that the workers finish together.
FIRST_FOLDERS = [
    "samplers",
    "workflow",
    "plugins",
    "formats",
    "released",
    "sweep",
    "studies",
    "audit",
    "comparison",
]


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        # Where Python is told to write no bytecode, every command would compile the package again.
        compileall.compile_dir(PACKAGE, quiet=2)


def pytest_collection_modifyitems(items):
    def place(name, names):
        return names.index(name) if name in names else len(names)

    def order(item):
        group = item.get_closest_marker("xdist_group")
        return (
            place(group and group.args[0], FIRST_GROUPS),
            group is None,
            place(item.path.parent.name, FIRST_FOLDERS),
        )

    items.sort(key=order)


@pytest.fixture(scope="session", autouse=True)
def own_state(once):
    """Keeps the tests' results folders out of the user's own list of them."""
    os.environ["XDG_STATE_HOME"] = str(once("state", lambda _: None))


@pytest.fixture(scope="session", autouse=True)
def brief_limits():
    """Every comparison draws the hyperparameters of a dozen limits, and most tests do not look at them."""
    with mock.patch.multiple(drawn_limit, _FEWEST_GRADIENTS=100, _MOST_GRADIENTS=100):
        yield


@pytest.fixture
def full_limits():
    with mock.patch.multiple(drawn_limit, **FULL_LIMITS):
        yield


@pytest.fixture
def no_ladder(monkeypatch):
    """Leaves a comparison only its own limit, since the rungs take minutes under a plugin's activation."""
    monkeypatch.setattr("widthwise.tables.methods.limit.RUNGS", ())


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """A function that returns a named folder, which `fill` has filled once for all the workers."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def filled(name, fill):
        folder, done = shared / name, shared / f"{name}.done"
        with (shared / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                done.touch()
        return folder

    return filled


@pytest.fixture(scope="session")
def compiled_sampler(once):
    """Fills Numba's cache in the package, so that no job and no copy of the package compiles it again."""
    x = np.linspace(-1, 1, 3)[:, None]
    fit = problem(Network("relu", 6), (1, 1, 1), x, x[:, 0], x)
    once("compiled", lambda _: start([fit], collapsed_settings()).advance(0))


@pytest.fixture(scope="session")
def compiled_hmc(once):
    x = np.linspace(-1, 1, 3)[:, None]
    fit = problem(Network("relu", 6), (1, 1, 1), x, x[:, 0], x)
    once("compiled_hmc", lambda _: start([fit], HmcSettings()).advance(0))


@pytest.fixture
def cached_programs(once, monkeypatch):
    """Has the NUTS jobs that a test starts share their compiled programs."""
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(once("jax", lambda _: None)))
    monkeypatch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


@pytest.fixture(scope="session")
def cpu():
    return start_jax("cpu")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "results")


@pytest.fixture
def project(tmp_path, compiled_sampler):
    return Project(tmp_path / "project")


@pytest.fixture(scope="session")
def finished_once(once, compiled_sampler):
    """A finished sweep that every worker shares, so no test may change it."""
    made = once("finished", lambda root: Project(root, widths=[6, 8]).snakemake())
    return Project(made, widths=[6, 8])


@pytest.fixture
def finished(finished_once, tmp_path):
    """A finished sweep of two blocks of three fits, which the test may change."""
    return finished_once.copy_to(tmp_path / "project")


@pytest.fixture(scope="session")
def installed(once, compiled_sampler, compiled_hmc):
    """A folder that holds the package as its wheel installs it."""
    return once("wheel", install_wheel) / "site"


def install_wheel(root):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    ignored = shutil.ignore_patterns(".*", "results", "out", "build", "tests", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, root / "source", symlinks=True, ignore=ignored)
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", root, root / "source"], check=True)
    shutil.rmtree(root / "source")
    subprocess.run([*pip, "install", "--no-deps", "--target", root / "site", *root.glob("*.whl")], check=True)
    # Numba's cache is valid for a source file of the same size and time.
    for cached in PACKAGE.rglob("*.nb[ic]"):
        copy = root / "site" / "widthwise" / cached.relative_to(PACKAGE)
        source = f"{cached.name.partition('.')[0]}.py"
        if (copy.parents[1] / source).exists():
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(cached, copy)
            shutil.copystat(cached.parents[1] / source, copy.parents[1] / source)


@pytest.fixture(scope="session")
def slurm():
    """The environment of a one-node Slurm on loopback, with 2 CPUs and stand-in GPUs."""
    give_up = pytest.fail if os.environ.get("WIDTHWISE_REQUIRE_SLURM") else pytest.skip
    path = os.environ["PATH"] + ":/usr/sbin"
    if os.geteuid() != 0 or not all(
        shutil.which(name, path=path) for name in ("slurmctld", "slurmd", "munged")
    ):
        give_up("a local Slurm needs root and Debian's slurmctld, slurmd, slurm-client, munge and iproute2")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="slurm") as state:
        Path(state).chmod(0o755)  # munge insists
        script, setup = (
            ROOT / "tests" / "local-slurm.sh",
            os.environ | {"DIR": state, "PORT": str(port), "CPUS": "2"},
        )
        started = subprocess.run([script, "start"], env=setup, capture_output=True, text=True)
        if started.returncode:
            give_up(f"Slurm did not start: {started.stderr}")
        try:
            yield {"SLURM_CONF": f"{state}/slurm.conf", "PATH": path}
        finally:
            subprocess.run([script, "stop"], env=setup, check=True)
