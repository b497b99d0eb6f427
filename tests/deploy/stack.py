"""Runs the services of docker-compose.yml with no Docker: its commands and mounts, on one `Machine`."""

import json
import shlex
import smtplib
import socket
import ssl
import sys
import urllib.parse
import urllib.request

import yaml
from imapclient import IMAPClient

from tests.deploy.machine import CLONE
from tests.servers.mta import UNPACKED
from tests.servers.process import need, wait_until

SERVICES = yaml.safe_load((CLONE / "docker-compose.yml").read_text())["services"]
SITE = {"MAIL_DOMAIN": "example.org", "MAIL_USERS": "alice bob"}
#: One Prometheus runs the stack's config, and one the config for a site with no containers.
PROMETHEUS_PORTS = {"compose": 9090, "prometheus": 9091}

# What installing Debian's package does, for a Postfix that the tests have only unpacked.
_INSTALL_POSTFIX = f"""
rm -rf /etc/postfix /var/lib/postfix
tar -C {UNPACKED}/postfix -c . | tar -C / -x --keep-directory-symlink
cp /usr/share/postfix/master.cf.dist /etc/postfix/master.cf
getent passwd postfix || useradd --system --user-group postfix
getent group postdrop || groupadd --system postdrop
install -d -o postfix -g postfix /var/lib/postfix
chgrp postdrop /usr/sbin/postdrop /usr/sbin/postqueue
chmod g+s /usr/sbin/postdrop /usr/sbin/postqueue
"""


def instruction(name):
    """Return the JSON argument of the Dockerfile's last instruction of this name."""
    return json.loads((CLONE / "Dockerfile").read_text().rpartition(f"{name} ")[2].partition("\n")[0])


class Stack:
    def __init__(self, machine):
        self.machine, self.processes = machine, {}

    def up(self):
        need("dovecot"), need("prometheus")
        self.machine.run(f"cp -r {CLONE}/deploy /deploy; chmod -R a+rX /deploy; {_INSTALL_POSTFIX}")
        self.name_hosts(*SERVICES)
        for service in ("secrets", "filter", "postfix", "dovecot", "prometheus"):
            self._mount(SERVICES[service]["volumes"])
        self.make_secrets()
        self.start("dovecot", 993)
        self.machine.run("chown 10001:10001 /var/lib/spamd-milter")
        self.start("filter", 8894)
        self.start("postfix", 25)
        for config, port in PROMETHEUS_PORTS.items():
            self.machine.start(
                f"sed s/15s/250ms/ /deploy/{config}/prometheus.yml > /etc/prometheus/{config}.yml; "
                f"exec prometheus --config.file /etc/prometheus/{config}.yml --log.level error "
                f"--storage.tsdb.path /prometheus/{config} --web.listen-address 127.0.0.1:{port}"
            )
        return self

    def name_hosts(self, *names):
        self.machine.path("/etc/hosts").write_text(f"127.0.0.1 localhost {' '.join(names)}\n")

    def _mount(self, volumes):
        for source, target, *_ in (volume.split(":") for volume in volumes):
            if source.startswith("./"):
                self.machine.run(f"install -D -m 644 {CLONE / source} {target}")
            else:
                self.machine.run(f"rm -rf {target}; install -d {target}")

    def make_secrets(self, check=True, **site):
        return self.machine.run(shlex.join(SERVICES["secrets"]["command"]), SITE | site, check=check)

    def start(self, service, port):
        command = shlex.join(SERVICES[service].get("command") or self._filter(*instruction("CMD")))
        # Through a pipe, as under Docker: the servers open /dev/stdout by name.
        self.processes[service] = self.machine.start(f"{command} 2>&1 | cat >> /{service}.log", SITE)
        wait_until(lambda: self._listens(port), f"{service} to listen")

    def _filter(self, *arguments):
        user = ["setpriv", "--reuid=10001", "--regid=10001", "--clear-groups"]
        return [*user, sys.executable, "-m", *instruction("ENTRYPOINT"), *arguments]

    def spamd(self, *arguments):
        return self.machine.run(shlex.join(self._filter(*arguments))).stdout

    def _listens(self, port):
        with self.machine.network(), socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def log(self, service):
        return self.machine.path(f"/{service}.log").read_text()

    def secret(self, name):
        return self.machine.path(f"/secrets/{name}").read_text()

    def send(self, raw, to="alice@example.org"):
        with self.machine.network(), smtplib.SMTP("localhost", 25, "client.example.net", 60) as client:
            client.starttls(context=self._trust())
            client.sendmail("sender@example.net", to, raw)

    def imap(self, user="alice@example.org", password=None):
        with self.machine.network():
            client = IMAPClient("localhost", ssl_context=self._trust(), timeout=60)
        client.login(user, password or self.secret(f"passwords/{user}").strip())
        return client

    def _trust(self):
        return ssl.create_default_context(cadata=self.secret("cert.pem"))

    def ask_prometheus(self, config, path, **parameters):
        wait_until(lambda: self._listens(PROMETHEUS_PORTS[config]), "Prometheus to listen")
        query = urllib.parse.urlencode(parameters)
        url = f"http://127.0.0.1:{PROMETHEUS_PORTS[config]}/api/v1/{path}?{query}"
        with self.machine.network(), urllib.request.urlopen(url, timeout=60) as reply:
            return json.load(reply)["data"]
