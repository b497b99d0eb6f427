import shutil

import pytest

from tests.servers.daemon import Daemon


@pytest.fixture(scope="session")
def taught_data(tmp_path_factory):
    return Daemon(tmp_path_factory.mktemp("taught")).teach_samples().data


@pytest.fixture
def trained(folder, taught_data):
    """Return a function that gives a daemon, not yet started, that knows the sample mail."""

    def make(config="", **options):
        daemon = Daemon(folder, config, **options)
        shutil.copytree(taught_data, daemon.data, dirs_exist_ok=True)
        return daemon

    return make
