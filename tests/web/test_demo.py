import re
import subprocess
import urllib.parse
import urllib.request

from tests.deploy.test_demo import home, leftovers  # noqa: F401
from tests.servers.daemon import SPAMD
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


def test_the_demo_has_users_a_held_batch_and_a_phish_to_recall_and_leaves_nothing(folder, home):  # noqa: F811
    with subprocess.Popen(
        [*SPAMD, "demo", "--web"], env=home, cwd=folder, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            said = (
                found[1]
                for line in demo.stdout
                if (found := re.search(r"(?:Address|Password): +(\S+)", line))
            )
            visitor = Visitor(next(said), next(said))
            wait_until(lambda: "8 watching" in visitor.get("/accounts"), "the watcher")
            assert "moved 45 messages into Junk" in visitor.get("/review")
            assert "Taught 45 messages as spam" in visitor.confirm(visitor.post("/review/1/approve"))

            phish = re.search(r'href="(/history/\d+)"', visitor.get("/history?subject=schedule+before"))[1]
            recalled = visitor.confirm(visitor.post(f"{phish}/recall"))
            assert "Moved 7 messages to Junk" in recalled
            assert "Moved 7 messages back" in visitor.confirm(recalled)
        finally:
            demo.terminate()
        assert "removed its files" in demo.stdout.read()
    assert demo.returncode == 0
    wait_until(lambda: not leftovers(folder), "its processes to end", timeout=10)
