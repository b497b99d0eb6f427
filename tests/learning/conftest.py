import pytest

from tests.learning.site import Site


@pytest.fixture
def site(sqlite_ledger):
    return Site(sqlite_ledger.database)
