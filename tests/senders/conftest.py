import pytest

from tests.senders.checking import Checker
from tests.servers.dns import Dns


@pytest.fixture(scope="module")
def dns(request, tmp_path_factory):
    """Serves the module's `RECORDS`."""
    with Dns(tmp_path_factory.mktemp("dns"), request.module.RECORDS) as server:
        yield server


@pytest.fixture(scope="module")
def verify(dns):
    with Checker(dns) as checker:
        yield checker
