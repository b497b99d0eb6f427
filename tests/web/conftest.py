import re

import pytest

from spamd.config import Settings
from spamd.web.app import create_app
from spamd.web.guards import COOKIE
from spamd.web.password import FILE_NAME, set_password, stored_hash
from tests.web.browser import PASSWORD


class Console:
    """The console with no server and no daemon. Set `settings` to reload it."""

    def __init__(self, settings):
        self.settings = settings
        self.app = create_app(lambda: self.settings)
        self.stranger, self.client = self.app.test_client(), self.app.test_client()
        self.client.set_cookie(
            COOKIE, self.app.extensions["console"].logins.begin("127.0.0.1", stored_hash(settings))
        )

    def get(self, path, **options):
        return self.client.get(path, follow_redirects=True, **options)

    def post(self, path, **fields):
        token = re.search(r'name="csrf" value="(.+?)"', self.get("/try").text)[1]
        return self.client.post(path, data={"csrf": token, **fields}, follow_redirects=True)

    def accept(self, page):
        """Press the button that confirms, or that undoes."""
        return self.post(re.search(r'action="(/do/.+?)"', page.text)[1])


@pytest.fixture(scope="session")
def hashed_password(tmp_path_factory):
    settings = Settings(data=tmp_path_factory.mktemp("password"))
    set_password(settings, PASSWORD)
    return stored_hash(settings)


@pytest.fixture
def console(tmp_path, hashed_password):
    (tmp_path / FILE_NAME).write_text(hashed_password)
    return Console(Settings(data=tmp_path))
