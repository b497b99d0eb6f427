"""The verifiers that sites run, as real milters. Each asks only the test's DNS server, or none."""

import json
import socket
import subprocess
import tempfile
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from tests.servers.mta import HOST
from tests.servers.process import free_port, need, wait_until

RSPAMD = """\
options {{
  filters = "dkim"; disable_hyperscan = true; disable_monitoring = true; local_addrs = [];
  url_tld = "{folder}/suffixes";
  dns {{ nameserver = ["127.0.0.1:{dns}"]; timeout = 10s; }}
}}
logging {{ type = "console"; level = "warning"; }}
actions {{ reject = 1000; }}
modules {{
  path = "$PLUGINSDIR/spf.lua"; path = "$PLUGINSDIR/dmarc.lua"; path = "$PLUGINSDIR/milter_headers.lua";
}}
spf {{ spf_cache_size = 0; }}
dkim {{ dkim_cache_size = 2k; }}
dmarc {{}}
milter_headers {{ use = ["authentication-results"]; skip_local = false; }}
worker "normal" {{ bind_socket = "127.0.0.1:{http}"; count = 1; }}
worker "rspamd_proxy" {{
  bind_socket = "127.0.0.1:{port}"; milter = true;
  upstream "local" {{ hosts = "127.0.0.1:{http}"; default = true; }}
}}
"""


class Verifier:
    """Subclasses give `command`."""

    def __init__(self, folder):
        self.folder, self.port = Path(tempfile.mkdtemp(dir=folder)), free_port()
        self.address, self.config, self.log = (
            f"inet:127.0.0.1:{self.port}",
            self.folder / "conf",
            self.folder / "log",
        )
        self.ports = [self.port]

    def __enter__(self):
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log)
        wait_until(lambda: all(map(self._listens, self.ports)), type(self).__name__)
        return self

    def __exit__(self, *_):
        self.process.kill()  # libmilter takes 5 s to stop.
        self.process.wait()

    def _listens(self, port):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0


class OpenDkim(Verifier):
    """`keys` maps DNS names to their records. `signing` is a domain, a selector and its private key."""

    def __init__(self, folder, keys=None, signing=None, more=""):
        super().__init__(folder)
        self.keys, self.signing, self.more = keys or {}, signing, more

    def command(self):
        (self.folder / "keys").write_text("".join(f"{name} {text}\n" for name, text in self.keys.items()))
        options = f"Socket inet:{self.port}@127.0.0.1\nAuthservID {HOST}\nTestPublicKeys {self.folder}/keys\n"
        if self.signing:
            domain, selector, key = self.signing
            (self.folder / "key").write_bytes(key)
            options += f"Mode s\nDomain {domain}\nSelector {selector}\nKeyFile {self.folder}/key\n"
            options += "RequireSafeKeys no\n"
        else:
            options += "Mode v\n"
        self.config.write_text(f"{options}{self.more}\n")
        return [need("opendkim"), "-f", "-x", self.config]


class OpenDmarc(Verifier):
    """It only asks the system's resolver, so it gets a resolv.conf of its own, and a forwarder on port 53."""

    def __init__(self, folder, dns):
        super().__init__(folder)
        self.dns = dns.direct_port

    def command(self):
        resolver = f"127.53.{self.port // 256}.{self.port % 256}"
        (self.folder / "resolv.conf").write_text(f"nameserver {resolver}\n")
        options = f"Socket inet:{self.port}@127.0.0.1\nAuthservID {HOST}\nAuthservIDWithJobID true\n"
        self.config.write_text(f"{options}SPFSelfValidate true\nIgnoreHosts /dev/null\n")
        forwarder = f"--no-resolv --bind-interfaces -a {resolver} --server=127.0.0.1#{self.dns} --pid-file="
        script = f"""
            mount --bind {self.folder}/resolv.conf /etc/resolv.conf
            {need("dnsmasq")} --conf-file=/dev/null {forwarder}
            exec {need("opendmarc")} -f -c {self.config}"""
        # The forwarder ends with the first process of its namespace.
        return [need("unshare"), "--mount", "--pid", "--kill-child", "sh", "-ec", script]


class Rspamd(Verifier):
    """With its SPF, DKIM and DMARC alone."""

    def __init__(self, folder, dns):
        super().__init__(folder)
        self.dns, self.http = dns.direct_port, free_port()
        self.ports.append(self.http)

    def command(self):
        (self.folder / "suffixes").write_text("example\norg\n")
        self.config.write_text(RSPAMD.format(**vars(self)))
        paths = [f"--var={name}={self.folder}" for name in ("DBDIR", "RUNDIR", "LOGDIR", "LOCAL_CONFDIR")]
        return [need("rspamd"), "-fi", "-c", self.config, *paths]

    def symbols(self, raw, client, helo, sender):
        with closing(HTTPConnection("127.0.0.1", self.http, timeout=60)) as http:
            http.request("POST", "/checkv2", raw, {"IP": client, "Helo": helo, "From": f"<{sender}>"})
            return json.load(http.getresponse())["symbols"]

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
