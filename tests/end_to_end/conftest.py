import shutil
import tempfile
from pathlib import Path

import pytest

from tests.servers.daemon import Daemon


@pytest.fixture(scope="module")
def module_folder():
    with tempfile.TemporaryDirectory(prefix="spamd-test-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Return a function that makes a Daemon which knows the samples. They are taught only once."""
    teacher = Daemon(tmp_path_factory.mktemp("trained")).teach_samples()

    def make(*arguments, **options):
        daemon = Daemon(*arguments, **options)
        shutil.copytree(teacher.data, daemon.data)
        return daemon

    return make
