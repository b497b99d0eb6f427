"""Real Dovecot 2.3 or 2.4 on loopback, running the files in deploy/dovecot: IMAP, LMTP and the Sieve rule.

with Dovecot(folder, users=["alice", "bob"]) as dovecot:
    dovecot.deliver("alice", raw)        # or have an MTA speak LMTP to dovecot.lmtp_port
    dovecot.messages("alice", "Junk")    # the raw messages
    dovecot.move("alice", "INBOX", "Junk")
    dovecot.account("alice")             # an [[imap.accounts]] table for the filter's config
"""

import functools
import grp
import json
import os
import pwd
import smtplib
import socket
import subprocess
from pathlib import Path

from imapclient import IMAPClient

from tests.servers.process import free_port, need, wait_until

SHIPPED = Path(__file__).resolve().parents[2] / "deploy" / "dovecot"
PASSWORD = "user-pass-7c1f"
MASTER, MASTER_PASSWORD = "spamd-milter", "master-pass-9e2b"

_CONFIG = """
base_dir = {home}/run
state_dir = {home}/state
log_path = {home}/log
listen = 127.0.0.1
protocols = imap lmtp
postmaster_address = postmaster@example.org
default_internal_user = {internal}
default_internal_group = {internal_group}
default_login_user = {login}
first_valid_uid = 1
first_valid_gid = 1
mail_uid = {uid}
mail_gid = {gid}
mail_fsync = never
mail_max_userip_connections = 50
ssl = no
auth_failure_delay = 0
namespace inbox {{
  inbox = yes
  separator = {separator}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp_port}
  }}
}}
"""
_DIALECTS = {
    "2.3": """
mail_location = {storage}:~/mail
mail_home = {home}/users/%n
disable_plaintext_auth = no
auth_username_format = %Ln
passdb {{
  driver = passwd-file
  args = {home}/passwd
}}
userdb {{
  driver = passwd-file
  args = {home}/passwd
}}
service imap-login {{
  service_count = 0
}}
""",
    "2.4": """
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = {storage}
mail_path = ~/mail
mail_home = {home}/users/%{{user}}
auth_allow_cleartext = yes
auth_username_format = %{{user | username | lower}}
passdb passwd-file {{
  passwd_file_path = {home}/passwd
}}
userdb passwd-file {{
  passwd_file_path = {home}/passwd
}}
service imap-login {{
  restart_request_count = unlimited
  client_limit = 1000
}}
""",
}
_TLS = {
    "2.3": "ssl = yes\nssl_cert = <{}\nssl_key = <{}",
    "2.4": "ssl = yes\nssl_server_cert_file = {}\nssl_server_key_file = {}",
}


@functools.cache
def version():
    """Return "2.3" or "2.4", whose configs differ."""
    return subprocess.check_output([need("dovecot"), "--version"], text=True)[:3]


class Dovecot:
    """`rule=False` is a site with no Sieve rule. `extra` is added to the end of dovecot.conf.

    Mail for alice@ANY.DOMAIN goes to alice. With `tls`, `port` offers STARTTLS, `tls_port` is implicit
    TLS, and `ca_file` vouches for the name localhost.
    """

    def __init__(
        self, folder, users=("alice",), *, rule=True, tls=False, separator="/", storage="maildir", extra=""
    ):
        self.home = Path(folder) / "dovecot"
        self.port, self.lmtp_port, self.tls_port = free_port(), free_port(), free_port() if tls else 0
        self.config, self.ca_file = self.home / "dovecot.conf", self.home / "cert.pem"
        self.password_file, self.master_password_file = self.home / "user.pw", self.home / "master.pw"
        self._process = None
        self._program = need("dovecot")
        self._owner = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        (self.home / "users").mkdir(parents=True)
        os.chown(self.home / "users", self._owner.pw_uid, self._owner.pw_gid)
        self.password_file.write_text(PASSWORD + "\n")
        self.master_password_file.write_text(MASTER_PASSWORD + "\n")
        (self.home / "spamd-milter.passwd").write_text(f"{MASTER}:{{PLAIN}}{MASTER_PASSWORD}\n")
        (self.home / "passwd").touch()
        self.add_users(*users)
        parts = [self._base(separator, storage), self._shipped(), self._tls() if tls else "", extra]
        self.config.write_text("\n".join(parts) + "\n")
        self._install_rule((SHIPPED / "spam-to-junk.sieve").read_text() if rule else "keep;\n")

    def _base(self, separator, storage):
        root, me = os.getuid() == 0, self._owner
        return (_DIALECTS[version()] + _CONFIG).format(
            **vars(self),
            separator=separator,
            storage=storage,
            uid=me.pw_uid,
            gid=me.pw_gid,
            internal="dovecot" if root else me.pw_name,
            internal_group="dovecot" if root else grp.getgrgid(me.pw_gid).gr_name,
            login="dovenull" if root else me.pw_name,
        )

    def _shipped(self):
        files = sorted((SHIPPED / version()).glob("*.conf"))
        return "\n".join(file.read_text() for file in files).replace("/etc/dovecot", str(self.home))

    def _install_rule(self, text):
        script = self.home / "spam-to-junk.sieve"
        script.write_text(text)
        subprocess.run([need("sievec"), "-c", self.config, script], check=True)

    def _tls(self):
        key = self.home / "key.pem"
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost"
        names = ["-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", self.ca_file]
        subprocess.run([need("openssl"), *request.split(), *names], check=True, capture_output=True)
        return _TLS[version()].format(self.ca_file, key)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._process = subprocess.Popen([self._program, "-F", "-c", self.config], start_new_session=True)
        wait_until(self._answers, "Dovecot to start")

    def _answers(self):
        assert self._process.poll() is None, f"Dovecot stopped:\n{self.log()}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.lmtp_port)) == 0

    def stop(self):
        """Kill it and every session at once, as a crash does. `start` brings it back with its mail."""
        if self._process:
            os.killpg(self._process.pid, 9)
            self._process.wait()
            self._process = None
            (self.home / "run" / "master.pid").unlink(missing_ok=True)
            wait_until(self._is_gone, "Dovecot's ports to close")

    def _is_gone(self):
        with socket.socket() as imap, socket.socket() as lmtp:
            return imap.connect_ex(("127.0.0.1", self.port)) and lmtp.connect_ex(
                ("127.0.0.1", self.lmtp_port)
            )

    def log(self):
        path = self.home / "log"
        return path.read_text(errors="replace") if path.exists() else ""

    def add_users(self, *users, password=PASSWORD):
        """A running Dovecot takes up to a second to notice."""
        with (self.home / "passwd").open("a", encoding="utf-8") as file:
            file.writelines(f"{user}:{{PLAIN}}{password}::::::\n" for user in users)

    def table(self, user=None, **more):
        """Return the settings of one user's account, or with no user those of the master login."""
        login = {"user": user, "password_file": str(self.password_file)}
        master = {"master_user": MASTER, "password_file": str(self.master_password_file)}
        table = {"host": "127.0.0.1", "port": self.port, "tls": "none"} | (login if user else master) | more
        return {key: value for key, value in table.items() if value is not None}

    def account(self, user=None, **more):
        """Return `table` as TOML."""
        lines = [
            f"{key} = {json.dumps(value, default=str)}" for key, value in self.table(user, **more).items()
        ]
        return "\n".join(["[[imap.accounts]]", *lines, ""])

    def deliver(self, user, raw, sender="sender@example.net"):
        with smtplib.LMTP("127.0.0.1", self.lmtp_port, "client.example.org", timeout=60) as lmtp:
            lmtp.sendmail(
                sender, [f"{user}@example.org"], raw.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
            )

    def client(self, user):
        """Return the user's own mail client, logged in."""
        client = IMAPClient("127.0.0.1", self.port, ssl=False, timeout=60)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.login(user, PASSWORD)
        return client

    def messages(self, user, folder="INBOX"):
        with self.client(user) as client:
            client.select_folder(folder, readonly=True)
            found = client.fetch(client.search(), ["BODY.PEEK[]"])
            return [found[uid][b"BODY[]"] for uid in sorted(found)]

    def move(self, user, source, target, criteria="ALL"):
        """Move the messages that match IMAP search criteria, of which there must be some."""
        with self.client(user) as client:
            client.select_folder(source)
            uids = client.search(criteria)
            assert uids, f"nothing in {source} matches {criteria}"
            client.move(uids, target)
