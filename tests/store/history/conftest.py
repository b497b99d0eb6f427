import pytest

from spamd.store.history.database import History


@pytest.fixture
def history(settings):
    with History.open(settings) as history:
        yield history
