"""Uses a running console over HTTP, with no browser."""

import re
import urllib.parse
import urllib.request

from tests.servers.process import wait_until


class Visitor:
    def __init__(self, address, password):
        self._address = address
        self._client = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        self._token = ""
        self._token = re.search(r'name="csrf" value="(.+?)"', self.post("/login", password=password))[1]

    def get(self, path):
        return self._client.open(urllib.parse.urljoin(self._address, path)).read().decode()

    def post(self, path, **fields):
        """Give the page that follows, once any long work has ended."""
        data = urllib.parse.urlencode({"csrf": self._token, **fields}).encode()
        reply = self._client.open(urllib.parse.urljoin(self._address, path), data)
        if reply.status == 202:
            reply = wait_until(
                lambda: (again := self._client.open(reply.url)).status == 200 and again, "the work"
            )
        return reply.read().decode()

    def confirm(self, page):
        return self.post(re.search(r'action="(/do/.+?)"', page)[1])
