"""A daemon with its history, its sender checks and its console all on."""

import contextlib
import urllib.parse
import urllib.request

from spamd.config import Settings
from spamd.web.password import set_password
from tests.servers import dns
from tests.servers.process import free_port

PASSWORD = "correct horse battery"
LISTS = '[[dns.lists]]\nzone = "ip.example"\n[[dns.lists]]\nzone = "domain.example"\nkind = "domain"\n'


@contextlib.contextmanager
def everything_on(daemon):
    """Add to the config of a daemon that has not started. Yields a function that logs in and gets pages."""
    records = [*dns.ip_list("ip.example"), *dns.domain_list("domain.example")]
    records += [dns.txt("example.net", "v=spf1 +all"), dns.txt("_dmarc.example.net", "v=DMARC1; p=none")]
    address = f"127.0.0.1:{free_port()}"
    set_password(Settings(data=daemon.data), PASSWORD)

    def browse(*paths):
        browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        browser.addheaders = [("Origin", f"http://{address}")]
        with browser.open(f"http://{address}/") as form:
            browser.open(form.url, urllib.parse.urlencode({"password": PASSWORD}).encode()).close()
        for path in paths:
            with browser.open(f"http://{address}{path}") as page:
                assert b"Log out" in page.read()

    with dns.Dns(daemon.folder, records) as server:
        more = (
            f'[listen]\nweb = "inet:{address}"\n[dns]\nservers = ["127.0.0.1:{server.direct_port}"]\n{LISTS}'
        )
        daemon.config.write_text(f"{daemon.config.read_text()}\n{more}")
        yield browse
