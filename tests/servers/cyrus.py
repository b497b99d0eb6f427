"""Real Cyrus on loopback, with Debian's naming: folders lie below `INBOX.`, and all others are public.

It offers what `Dovecot` does. Its clients take and give folder names without the prefix, so that one test
serves both. A name that begins with `Public/` is a public folder.
"""

import base64
import itertools
import os
import pwd
import socket
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from imapclient import IMAPClient

from tests.servers.dovecot import SHIPPED
from tests.servers.imap import MASTER, MASTER_PASSWORD, PASSWORD, ImapServer
from tests.servers.mta import UNPACKED
from tests.servers.process import free_port, need, wait_until

ROOT = UNPACKED / "cyrus"
PROGRAMS = ROOT / "usr/lib/cyrus/bin"
HOST = "imap.example.org"
_CONFIG = f"""
servername: {HOST}
configdirectory: {{home}}/config
defaultpartition: default
partition-default: {{home}}/mail
sievedir: {{home}}/sieve
cyrus_user: nobody
altnamespace: no
unixhierarchysep: no
allowplaintext: yes
admins: admin
proxyservers: {MASTER}
defaultacl: anyone lrswipkxte
duplicatesuppression: no
delete_mode: immediate
imapidlepoll: 1
specialusealways: yes
sasl_mech_list: PLAIN
sasl_pwcheck_method: auxprop
sasl_auxprop_plugin: sasldb
sasl_sasldb_path: {{home}}/sasldb
"""
_SERVICES = """
START {{
  recover cmd="{programs}/ctl_cyrusdb -r -C {config}"
}}
SERVICES {{
  imap cmd="{programs}/imapd -C {config}" listen="127.0.0.1:{port}" proto="tcp4" prefork=1
  sieve cmd="{programs}/timsieved -C {config}" listen="127.0.0.1:{sieve_port}" proto="tcp4" prefork=1
  lmtp cmd="{programs}/lmtpd -a -C {config}" listen="127.0.0.1:{lmtp_port}" proto="tcp4"
}}
"""


class Client(IMAPClient):
    def create_folder(self, folder):
        if not folder.startswith("Public/"):
            return super().create_folder(folder)
        with IMAPClient(self.host, self.port, ssl=False) as admin:
            admin.login("admin", PASSWORD)
            return admin.create_folder(folder.removeprefix("Public/"))

    def _normalise_folder(self, name):
        if name.startswith("Public/"):
            name = name.removeprefix("Public/")
        elif name not in ("INBOX", "", "*"):
            name = f"INBOX.{name}"
        return super()._normalise_folder(name.replace("/", "."))


class Cyrus(ImapServer):
    client_class = Client
    public_prefix = ""

    def __init__(self, folder):
        if os.geteuid() != 0 or not ROOT.is_dir():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs root and Cyrus: run scripts/test")
        super().__init__(Path(folder) / "cyrus")
        self.config, self.sieve_port = self.home / "imapd.conf", free_port()
        self._owner = pwd.getpwnam("nobody")
        libraries = next(ROOT.glob("usr/lib/*/libcyrus.so.0")).parent
        self._environment = {"LD_LIBRARY_PATH": str(libraries)}
        for part in ("config/db", "config/socket", "config/proc", "mail", "sieve"):
            (self.home / part).mkdir(parents=True)
        self.config.write_text(_CONFIG.format(home=self.home))
        (self.home / "cyrus.conf").write_text(_SERVICES.format(programs=PROGRAMS, **vars(self)))
        self._set_password("admin", PASSWORD)
        self._set_password(MASTER, MASTER_PASSWORD)
        for path in (self.home, *self.home.rglob("*")):
            os.chown(path, self._owner.pw_uid, self._owner.pw_gid)

    def start(self):
        pid_file = self.home / "master.pid"
        self._process = self._run("master", "-D", "-M", self.home / "cyrus.conf", "-p", pid_file)
        wait_until(self._answers, "Cyrus to start")

    def add_user(self, user):
        self._set_password(user, PASSWORD)
        with self._administrator() as admin:
            admin.create_folder(f"user.{user}")
        with self.client(user) as client:
            for use in ("Junk", "Trash", "Sent", "Drafts"):
                assert client._imap.xatom("CREATE", f"INBOX.{use}", f"(USE (\\{use}))")[0] == "OK"
        self.set_own_rule(user, "")
        return user

    def set_own_rule(self, user, script):
        """Cyrus has no rule for all users, so the shipped one is added to each user's own."""
        require, _, shipped = (SHIPPED / "spam-to-junk.sieve").read_text().partition("];")
        rule = f"{require}];\n{script}\n{shipped}".replace('"Junk"', '"INBOX.Junk"').replace("\n", "\r\n")
        login = base64.b64encode(f"\0{user}\0{PASSWORD}".encode()).decode()
        commands = [
            f'AUTHENTICATE "PLAIN" "{login}"',
            f'PUTSCRIPT "a" {{{len(rule)}+}}\r\n{rule}',
            'SETACTIVE "a"',
        ]
        with (
            socket.create_connection(("127.0.0.1", self.sieve_port), 60) as sieve,
            sieve.makefile() as replies,
        ):
            for command in (*commands, "LOGOUT"):
                reply = next(line for line in replies if line.startswith(("OK", "NO", "BYE")))
                assert reply.startswith("OK"), reply
                sieve.sendall(f"{command}\r\n".encode())

    def fill(self, user, folder, messages, flags, when):
        dates = (datetime.fromtimestamp(when + number / 10, UTC) for number in itertools.count())
        seen = [r"\Seen"] * (flags == "S")
        with self.client(user) as client:
            client.multiappend(folder, [{"msg": raw, "flags": seen, "date": next(dates)} for raw in messages])

    def renumber(self, user, _folders):
        """Give every folder a new UIDVALIDITY and new UIDs, as a migration does."""
        backup = self.back_up(user)
        with self._administrator() as admin:
            admin.setacl(f"user.{user}", "admin", "lrswipkxtea")
            admin.delete_folder(f"user.{user}")
        self.put_back(self.add_user(user), backup)

    def _administrator(self):
        return self.client("admin", IMAPClient)

    def _set_password(self, user, password):
        command = [need("saslpasswd2"), "-p", "-c", "-f", self.home / "sasldb", "-u", HOST, user]
        subprocess.run(command, input=password, text=True, check=True)

    def _run(self, program, *arguments):
        with (self.home / "log").open("ab") as log:
            return subprocess.Popen(
                [PROGRAMS / program, "-C", self.config, *arguments],
                env=self._environment,
                user=self._owner.pw_uid,
                group=self._owner.pw_gid,
                cwd=self.home,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
