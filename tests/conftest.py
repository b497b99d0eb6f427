import fcntl
import os
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest
import structlog
from hypothesis import settings

pytest_plugins = ["tests.databases"]

CORPORA = Path(__file__).resolve().parents[2] / "shared" / "corpora"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Return a function that unpacks a corpus, once for all test processes, and gives its index."""
    home = tmp_path_factory.getbasetemp()
    home = home.parent if "PYTEST_XDIST_WORKER" in os.environ else home

    def unpack(name):
        archive = CORPORA / f"{name}.tar.xz"
        if not archive.exists():
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop(f"needs ../shared/corpora/{archive.name}")
        with (home / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (home / name).exists():
                with tarfile.open(archive) as tar:
                    tar.extraction_filter = getattr(tarfile, "data_filter", None)
                    tar.extractall(home)
        return home / name / "index"

    return unpack


@pytest.fixture(autouse=True)
def default_logging():
    """A command that runs in this process sets the log's level, which would hide later tests' events."""
    yield
    structlog.reset_defaults()


@pytest.fixture
def folder():
    """A temporary folder that servers' own users can enter, with a path short enough for unix sockets."""
    path = Path(tempfile.mkdtemp(prefix="spamd-test-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)
