"""The manual's nginx lines, in real nginx with TLS."""

import os
import re
import socket
import ssl
import subprocess
import threading
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from msgspec.structs import replace
from structlog.testing import capture_logs

from spamd import web
from spamd.config.web import PublicUrl, Web
from tests.servers.process import free_port, need, wait_until
from tests.web.browser import PASSWORD

MANUAL = (Path(__file__).parents[2] / "docs/console.md").read_text()
CONFIG = """
daemon off; master_process off; pid {home}/pid; error_log {home}/errors;
events {{}}
http {{
    access_log off;
    {temporary}
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {home}/cert.pem;
        ssl_certificate_key {home}/key.pem;
        {lines}
    }}
}}
"""


@pytest.fixture
def proxied(console, folder, monkeypatch):
    """Give a client that keeps cookies, and the address of the proxy."""
    port, listener, stop = free_port(), socket.create_server(("127.0.0.1", 0)), threading.Event()
    url = re.search(r'url = "(.+)"', MANUAL)[1].replace(".org", f".org:{port}")
    settings = replace(console.settings, web=Web(url=PublicUrl(url)))
    threading.Thread(target=web.serve, args=(listener, lambda: settings, stop), daemon=True).start()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=proxy"
    names = "-addext subjectAltName=DNS:mail.example.org -keyout key.pem -out cert.pem"
    subprocess.run(
        [need("openssl"), *f"{request} {names}".split()], cwd=folder, check=True, capture_output=True
    )
    lines = re.search(r"```nginx\n(.+?)```", MANUAL, re.DOTALL)[1].replace(
        "8895", str(listener.getsockname()[1])
    )
    temporary = "".join(
        f"{one}_temp_path {folder}/{one};" for one in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        CONFIG.format(home=folder, port=port, lines=lines, temporary=temporary)
    )
    tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=folder / "cert.pem"))
    client = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), tls, urllib.request.HTTPCookieProcessor()
    )
    client.addheaders = [("Origin", f"https://mail.example.org:{port}")]
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: resolve("127.0.0.1", *rest))
    with subprocess.Popen([need("nginx"), "-e", os.devnull, "-c", folder / "nginx.conf"]) as nginx:
        wait_until((folder / "pid").exists, "nginx to start")
        yield client, f"https://mail.example.org:{port}"
        nginx.terminate()
    stop.set()


def test_it_works_under_a_path_with_a_cookie_for_that_path_and_tls_alone(proxied):
    client, proxy = proxied

    def post(address, **fields):
        return client.open(address, urllib.parse.urlencode(fields).encode())

    client.addheaders.append(("X-Forwarded-For", "192.0.2.66"))
    with capture_logs() as events:
        reply = post(client.open(f"{proxy}/spamd/lists").url, password=PASSWORD)
    assert reply.url == f"{proxy}/spamd/lists"
    assert [one["client"] for one in events if one.get("action") == "log in"] == ["127.0.0.1"]
    [cookie] = next(one for one in client.handlers if hasattr(one, "cookiejar")).cookiejar
    assert (cookie.secure, cookie.path) == (True, "/spamd")

    page = reply.read().decode()
    for address in set(re.findall(r'(?:href|src)="([^#].*?)"', page)):
        assert client.open(proxy + address).url.startswith(f"{proxy}/spamd/")
    token = re.search(r'name="csrf" value="(.+?)"', page)[1]
    blocked = post(
        reply.url, csrf=token, back="/lists", kind="block", sender="pushy.example", padding="x" * 2**21
    )
    assert blocked.url == reply.url
    assert "pushy.example is now blocked" in blocked.read().decode()
